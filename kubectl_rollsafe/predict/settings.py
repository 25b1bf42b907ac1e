"""What the user asked a preview to assume."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from kubectl_rollsafe.files.manifests import Document
from kubectl_rollsafe.kube.selectors import Selector
from kubectl_rollsafe.operators.profiles.model import Profile
from kubectl_rollsafe.operators.writers import Overrides


class DryRun(StrEnum):
    """Who answers a write: the server, our model, or the server wherever rights allow."""

    AUTO = "auto"
    SERVER = "server"
    CLIENT = "client"


@dataclass(frozen=True)
class Settings:
    """The flags of a preview, parsed and with their files read."""

    # For manifests that name none.
    namespace: str | None = None
    selector: Selector | None = None
    profile: Profile | None = None
    overrides: Overrides = field(default_factory=Overrides)
    dry_run: DryRun = DryRun.AUTO
    allow_new: bool = False
    # The manifests of the release that is installed now.
    previous: Sequence[Document] | None = None
