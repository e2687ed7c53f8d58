# edgevoice settings. Every value here is the default, so keep only what you change.
# The service reads /etc/edgevoice/config.yaml when it starts; `edgevoice doctor` checks it.
# Relative paths start from this file's folder.

# Names this lock in MQTT topics (edgevoice/<device>/...). Up to 64 letters, digits, - and _.
device: door

# The folder of enrolled users. null: $XDG_DATA_HOME/edgevoice, which is usually ~/.local/share/edgevoice.
# The service uses /var/lib/edgevoice. An existing folder that holds other files keeps its mode.
store: null

# fused, tespap or symbolic. Only fused is accurate enough for a door. All use the same enrolments.
engine: fused

# relaxed, standard or strict. Stricter levels admit fewer impostors and reject owners more often.
security: standard

# What scores the voice. auto: CAM++ once `edgevoice model fetch` has installed it, or else the built-in scorer.
# builtin: always that one. Or the path of the CAM++ file. EDGEVOICE_SPEAKER_MODEL overrides this.
# A model that is missing, damaged or not CAM++ is an error, never a fallback.
speaker_model: auto

microphone:
  # A name from `edgevoice devices`, or part of one. null: the system's default.
  name: null
  # Instead of a sound card, a camera's or doorbell's stream: rtsp://, rtsps://, http:// or https://.
  # It must hold no password. Write {password} where a camera wants one in the path or query.
  url: null
  username: null
  # A file that holds only the password. null: the systemd credential `microphone_password`, if there is one.
  password_file: null
  # For rtsps:// and https://, the authority that signed the certificate. null: those that the system trusts.
  ca_file: null

sounds:
  # Play a sound on each accept and reject, on being armed, and during a lockout. They never count as a try.
  # With sounds or the challenge on, the lock uses more CPU under speech, so that its timing hints at nothing.
  enabled: false
  # The output for sounds and challenge prompts, from `edgevoice devices`. null: the system's default.
  # If it is missing, that is logged and prompts still go out over MQTT. It is found once plugged in, but starts
  # each sound more slowly until a restart. Spoken prompts need espeak-ng.
  speaker: null
  # Audio files of up to 5 s. null: a rising pair of tones, a falling pair, one high tone and four low ones.
  accept: null
  reject: null
  armed: null
  locked_out: null

endpoints:
  # Audio kept from before the speech begins (100-1000).
  pre_roll_ms: 400
  # A pause this long ends an utterance, so pauses within a passphrase must be shorter (200-2000).
  hangover_ms: 800
  # Longer speech is cut into pieces of this length (6-30).
  max_utterance_s: 12

tespap:
  # Which of the paper's thresholds the tespap engine uses: th1 or th2.
  threshold: th2

mqtt:
  # mqtt://HOST[:PORT], mqtts://HOST[:PORT] or none. It must speak MQTT 5, and the URL must hold no login.
  broker: mqtt://localhost:1883
  username: null
  # A file that holds only the password. null: the systemd credential `mqtt-password`, if there is one.
  # The unit loads that from /etc/edgevoice/mqtt-password, which can then be root's alone.
  password_file: null
  # For mqtts://, the authority that signed the broker's certificate. null: those that the system trusts.
  # Name a home-made one here: from Python 3.13, the system's list must have every X.509 extension.
  ca_file: null
  # This lock's own certificate and unencrypted key, if the broker asks for them.
  cert_file: null
  key_file: null
  # Permit mqtt:// to another machine. Anyone on that network could then read the login.
  allow_plaintext: false
  # Announce the lock to Home Assistant, under this topic prefix. To remove it there, set false,
  # restart, and delete the device.
  home_assistant: true
  discovery_prefix: homeassistant

lockout:
  # Failed tries at one user's passphrase before the waits begin (1-100).
  tries: 5
  # The first wait (30-3600). Each further failure doubles it, up to max_wait_s (30-86400).
  wait_s: 30
  max_wait_s: 900

replay:
  # Reject recordings of enrolment takes and of earlier attempts.
  enabled: true
  # How many attempts to remember (2000-20000).
  attempts: 2000

learning:
  # Keep the audio of up to five accepted tries a user, as extra takes. It needs the replay memory.
  enabled: true

near_misses:
  # Keep the audio of the last five tries that nearly passed, for `inspect --last` and `enroll --add --last`.
  # It is in no backup. A running lock erases it within ten minutes of expiry, and on starting with this off.
  enabled: false
  # For this many hours (1-168).
  keep_h: 24

challenge:
  # After the passphrase, ask for random digits. Each user needs `edgevoice enroll NAME --digits`.
  enabled: false
  # How many digits to ask for (4-8), and the time allowed for the answer (4-30).
  digits: 4
  answer_s: 10

arming:
  # Open only within window_s (3-300) of a message on edgevoice/<device>/arm.
  required: false
  window_s: 15
  # Once Home Assistant is paired, only its signed commands arm the lock. true: that unsigned message still does.
  plain_button: false

# Limits that no command can loosen. For everyday rules use `edgevoice access NAME`, which needs no restart.
# A user may have `hours` (in this machine's time zone), `starts` and `expires` (the first and last days),
# `suspended`, `doors` (a list of devices) and their own `security`.
# If their rule gives a level too, the stricter holds. The tespap and symbolic engines ignore it.
# `hours: []` allows no hour. Quote hours that hold a comma, or YAML cuts them into pieces, which are refused.
# An empty user or key is an error, since a slip would lift a guest's limits. Names match in any case, and
# one that matches nobody limits nobody: the lock, `users` and `doctor` point it out.
access:
#  cleaner:
#    hours:
#      - mon-fri 08:00-12:00
#      - sat 9am-1pm
#    expires: 2030-12-31
