set_access:
  target: &user
    entity:
      integration: edgevoice
      domain: switch
  fields:
    hours: &hours
      example: tue 08:00-12:00
      selector:
        text:
          multiple: true
    starts: &day
      selector:
        date:
    expires: *day
    uses: &uses
      selector:
        number:
          min: 0
          max: 100000
          mode: box
    doors: &doors
      selector:
        text:
          multiple: true
    clear:
      selector:
        boolean:

claim_try:
  target: *user
  fields:
    decision:
      required: true
      selector:
        text:

remove_user:
  target: *user

enroll_guest:
  fields:
    device_id: &lock
      required: true
      selector:
        device:
          integration: edgevoice
    user: &name
      required: true
      selector:
        text:
    hours: *hours
    starts: *day
    expires: *day
    uses: *uses
    doors: *doors

arm_for:
  fields:
    device_id: *lock
    user: *name
