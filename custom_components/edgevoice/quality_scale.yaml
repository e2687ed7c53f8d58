# Self-assessed.
rules:
  # Bronze
  action-setup: done
  appropriate-polling: done
  brands: done
  common-modules: done
  config-flow-test-coverage:
    status: todo
    comment: A few error branches are not covered.
  config-flow: done
  dependency-transparency:
    status: exempt
    comment: It has no dependencies.
  docs-actions: done
  docs-conditions:
    status: exempt
    comment: It has no conditions.
  docs-high-level-description: done
  docs-installation-instructions: done
  docs-removal-instructions: done
  docs-triggers: done
  entity-event-setup: done
  entity-unique-id: done
  has-entity-name: done
  runtime-data: done
  test-before-configure: done
  test-before-setup:
    status: exempt
    comment: Waiting for a retry would keep the door shut after the lock is back. Its entities are unavailable instead.
  unique-config-entry: done

  # Silver
  action-exceptions: done
  config-entry-unloading: done
  docs-configuration-parameters: done
  docs-installation-parameters: done
  entity-unavailable: done
  integration-owner:
    status: todo
    comment: The project has no public repository, so the manifest names no owner, documentation or issue tracker.
  log-when-unavailable: done
  parallel-updates: done
  reauthentication-flow:
    status: exempt
    comment: No unsigned message can be trusted to say that the pairing has ended. Reconfigure pairs again.
  test-coverage: done

  # Gold
  devices: done
  diagnostics: done
  discovery-update-info:
    status: exempt
    comment: A lock has no address but its name.
  discovery: done
  docs-data-update: done
  docs-examples: done
  docs-known-limitations: done
  docs-supported-devices: done
  docs-supported-functions: done
  docs-troubleshooting: done
  docs-use-cases: done
  dynamic-devices: done
  entity-category: done
  entity-device-class: done
  entity-disabled-by-default:
    status: exempt
    comment: No entity is noisy.
  entity-translations: done
  exception-translations: done
  icon-translations: done
  reconfiguration-flow: done
  repair-issues: done
  stale-devices:
    status: exempt
    comment: An entry has one device. The entities of a removed user go with them.

  # Platinum
  async-dependency:
    status: exempt
    comment: It has no dependencies.
  inject-websession:
    status: exempt
    comment: It makes no HTTP requests.
  strict-typing: done
