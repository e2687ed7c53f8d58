blueprint:
  name: edgevoice accept
  description: >-
    Runs actions when an edgevoice lock accepts one of the named users. Old and repeated decisions do
    nothing, and nor does a restart of the lock, the broker or Home Assistant.
  domain: automation
  homeassistant:
    min_version: 2024.11.0
  input:
    decision:
      name: Decision
      description: The lock's Decision entity.
      selector:
        entity:
          filter:
            - integration: mqtt
              domain: event
    users:
      name: Users
      description: Who may open, named as `edgevoice users` lists them, in any case.
      selector:
        text:
          multiple: true
    max_age_s:
      name: Greatest age
      description: A decision dated further than this from Home Assistant's clock is ignored.
      default: 2
      selector:
        number:
          min: 1
          max: 10
          unit_of_measurement: s
    actions:
      name: Actions
      description: What to do, such as unlocking a lock. `trigger.to_state.attributes.user` is the user.
      selector:
        action: {}

# A queued run would open the door late.
mode: single
max_exceeded: silent

variables:
  users: !input users
  max_age_s: !input max_age_s

triggers:
  # An event entity that comes back from `unavailable` shows its last event again.
  - trigger: state
    entity_id: !input decision
    not_from: [unavailable]
    not_to: [unavailable, unknown]

conditions:
  - alias: The entity already existed, and this is a new decision
    condition: template
    value_template: >-
      {{ trigger.from_state is not none and trigger.to_state is not none
         and trigger.to_state.attributes.get('id') not in [none, trigger.from_state.attributes.get('id')] }}
  - alias: It accepts one of the users
    condition: template
    # A lone name must be made a list: `in` would find "al" in the text "alice".
    value_template: >-
      {% set decision = trigger.to_state.attributes %}
      {{ decision.get('event_type') == 'accept' and decision.get('reason') == 'match'
         and decision.get('user') is string
         and decision.get('user') | lower in ([users] if users is string else users) | map('lower') | list }}
  - alias: The lock made it just now
    condition: template
    # The entity's state only says when the message arrived. `time` is the lock's own stamp.
    value_template: >-
      {{ (as_timestamp(now()) - as_timestamp(trigger.to_state.attributes.get('time'), 0)) | abs <= max_age_s }}

actions:
  - choose: []
    default: !input actions
