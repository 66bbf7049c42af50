"""The return value of `run_refresh`, and its summary."""

from dataclasses import dataclass, field

from citescope.analyses.refresh.completeness import get_seconds_since_change
from citescope.config.refresh import RefreshSettings
from citescope.schemas.refresh import RefreshFacts
from citescope.storage.files import Location
from citescope.storage.results import Results


@dataclass(repr=False)
class RefreshOutcome:
    results: Results | None = None  # the history and the latest snapshot's tables; None without a snapshot
    processed: list[str] = field(default_factory=list)  # snapshot names
    waiting: list[str] = field(default_factory=list)  # the reason for each snapshot that was deferred
    failed: list[str] = field(default_factory=list)  # error messages

    def defer_release(self, path: Location, reason: str, settings: RefreshSettings) -> None:
        """Defer an incomplete release to the next call, or fail it if its copy has timed out."""
        hours = get_seconds_since_change(path) / 3600
        if hours < settings.patience_hours:
            self.waiting.append(reason)
        else:
            self.failed.append(f"{path} is incomplete, and has not changed for {hours:,.0f} hours. {reason}")

    def __repr__(self) -> str:
        lines = [*self.failed, *(f"Deferred to the next run: {reason}" for reason in self.waiting)]
        if self.processed:
            lines.append(f"Processed {', '.join(self.processed)}.")
        if self.results and self.processed:
            lines += [*self.results.summary("refresh"), *self.results.summary("stability")]
            lines.append(f"Report: {self.results.report_path}")
        elif self.results and not self.failed:
            latest = max(self.results.read_facts("refresh", RefreshFacts).snapshots)
            lines.append(f"Nothing to do. The latest snapshot is {latest}. Report: {self.results.report_path}")
        elif not self.failed:
            lines.append("Nothing to do: the source has no complete snapshot yet.")
        return "\n".join(lines)

    def _repr_html_(self) -> str | None:
        return self.results._repr_html_() if self.results else None
