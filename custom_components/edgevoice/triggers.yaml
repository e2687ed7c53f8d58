accepted:
  fields:
    device_id:
      required: true
      selector:
        device:
          integration: edgevoice
    users:
      required: false
      selector:
        text:
          multiple: true
