"""The evaluation protocol: which providers are protected, and how much held-out data an audit reads."""

from dataclasses import dataclass

from faircf.data.providers import DEFAULT_SHARE, check_share
from faircf.errors import InputError


@dataclass(frozen=True)
class Protocol:
    protected_share: float = DEFAULT_SHARE  # r, for the metrics whose names state none
    exposure_users: int = 2000  # at most, for whom the whole catalogue is ranked
    impressions: int = 100_000  # at most, of each part

    def __post_init__(self) -> None:
        check_share(self.protected_share)
        if min(self.exposure_users, self.impressions) < 1:
            raise InputError("--exposure-users and --eval-impressions must be at least 1.")
