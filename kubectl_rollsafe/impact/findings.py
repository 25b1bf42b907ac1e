"""The catalogue of findings. Codes and severities are a contract with runbooks."""

from dataclasses import dataclass
from enum import StrEnum


class Severity(StrEnum):
    """An error makes its object disruptive. The others never change the exit code."""

    ERROR = "error"
    WARNING = "warning"
    INFO = "info"


@dataclass(frozen=True)
class Finding:
    """Something to know about an object beside its outcome, and in `next` what to do about it."""

    code: "Code"
    severity: Severity
    message: str
    next: str


class Code(StrEnum):
    """Each code with its usual severity. Calling one makes a finding."""

    severity: Severity

    def __new__(cls, code: str, severity: Severity) -> "Code":
        member = str.__new__(cls, code)
        member._value_, member.severity = code, severity
        return member

    def __call__(self, message: str, next_step: str, severity: Severity | None = None) -> Finding:
        return Finding(self, severity or self.severity, message, next_step)

    # About a write.
    ALREADY_DUE = "already-due", Severity.WARNING
    CONFIG_CHANGED = "config-changed", Severity.WARNING
    CONFIG_SECTION_LOST = "config-section-lost", Severity.ERROR
    CONTAINER_RESTART = "container-restart", Severity.ERROR
    DATA_UNMOUNTED = "data-unmounted", Severity.ERROR
    DEPENDENCY_LOST = "dependency-lost", Severity.ERROR
    DOWNTIME = "downtime", Severity.WARNING
    EDIT_IGNORED = "edit-ignored", Severity.WARNING
    EDIT_UNDONE = "edit-undone", Severity.ERROR
    FIELD_NOT_STORED = "field-not-stored", Severity.WARNING
    FIELD_UNKNOWN = "field-unknown", Severity.WARNING
    HASH_MOVES = "hash-moves", Severity.ERROR
    HASH_PRUNED = "hash-pruned", Severity.ERROR
    HELM_API_VERSION = "helm-api-version", Severity.WARNING
    HELM_CRD_SKIPPED = "helm-crd-skipped", Severity.WARNING
    HELM_LOOKUP = "helm-lookup", Severity.INFO
    HOLD_FAILS = "hold-fails", Severity.ERROR
    MAY_BE_PRUNED = "may-be-pruned", Severity.WARNING
    NOT_JUDGED = "not-judged", Severity.WARNING
    NOT_SEEN = "not-seen", Severity.WARNING
    OPERATOR_FORBIDDEN = "operator-forbidden", Severity.ERROR
    PODS_DELETED = "pods-deleted", Severity.ERROR
    PODS_NOT_TRIED = "pods-not-tried", Severity.WARNING
    PODS_REFUSED = "pods-refused", Severity.ERROR
    PREDICTION_MISSED = "prediction-missed", Severity.ERROR
    PREDICTION_UNMET = "prediction-unmet", Severity.WARNING
    RENDER_DIFFERS = "render-differs", Severity.WARNING
    RESOURCE_BROKEN = "resource-broken", Severity.ERROR
    SERVER_WARNING = "server-warning", Severity.WARNING
    ROLLOUT_MAY_STALL = "rollout-may-stall", Severity.WARNING
    SERVICE_LOSES_PODS = "service-loses-pods", Severity.ERROR
    TRAFFIC_LOST = "traffic-lost", Severity.ERROR
    UNSTABLE_RENDER = "unstable-render", Severity.WARNING
    WRITE_REFUSED = "write-refused", Severity.ERROR

    # About what is live.
    ADMISSION_FIGHT = "admission-fight", Severity.ERROR
    DEFAULTS_NOT_CHECKED = "defaults-not-checked", Severity.INFO
    DEFAULTS_NOT_STORED = "defaults-not-stored", Severity.WARNING
    HASH_MISSING = "hash-missing", Severity.WARNING
    HASH_OPAQUE = "hash-opaque", Severity.INFO
    HASH_STALE = "hash-stale", Severity.WARNING
    LAST_APPLIED_CORRUPT = "last-applied-corrupt", Severity.ERROR
    LAST_APPLIED_MISSING = "last-applied-missing", Severity.WARNING
    LEGACY_CONTAINER = "legacy-container", Severity.WARNING
    RESTART_STAMP = "restart-stamp", Severity.WARNING
    REVISION_FLAPPING = "revision-flapping", Severity.WARNING
    ROLLOUT_PENDING = "rollout-pending", Severity.WARNING
    VERSION_IN_TEMPLATE = "version-in-template", Severity.WARNING

    # Why a backfill does not write.
    CHANGE_HIDDEN = "change-hidden", Severity.ERROR
    COPY_OF_LIVE = "copy-of-live", Severity.ERROR
    MANIFEST_INVALID = "manifest-invalid", Severity.ERROR
    NO_OWN_RECORD = "no-own-record", Severity.ERROR
    RECORD_CHANGED = "record-changed", Severity.WARNING
    RECORD_IN_SPEC = "record-in-spec", Severity.ERROR
    RECORD_NOT_KEPT = "record-not-kept", Severity.ERROR
    RECORD_TOO_LARGE = "record-too-large", Severity.ERROR
    RESTART_CAUSED = "restart-caused", Severity.ERROR
    SIDE_EFFECT = "side-effect", Severity.ERROR
    UNDO_HOLDS_SECRET = "undo-holds-secret", Severity.ERROR
    WRITE_FAILED = "write-failed", Severity.ERROR
