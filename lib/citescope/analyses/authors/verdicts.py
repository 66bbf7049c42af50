"""Decides and describes the result of an exact test."""

from citescope.graph.models.fibres.significance import Tails

SIGNIFICANCE_LEVEL = 0.05


def decide_verdict(
    chi_square: Tails, triangles: Tails | None, directed: bool, moves_per_link: float
) -> tuple[bool | None, str]:
    """Return whether the model is rejected (None if the test is inconclusive), and the reason."""
    # Half of the level tests chi-square's upper tail. The other half tests the triangles, or else the lower tail.
    level = SIGNIFICANCE_LEVEL / 2
    motif = "transitive triples" if directed else "triangles"
    is_too_large = chi_square.p_upper <= level
    size = f"chi-square is {chi_square.observed:,.0f} against about {chi_square.mean:,.0f}"
    chi_square_text = f"{size} (p = {chi_square.p_upper:.3g})"
    if triangles and triangles.p_two_sided <= level:
        triangle_text = (
            f"Does not fit: there are {triangles.observed:,.0f} {motif} where the model gives about "
            f"{triangles.mean:,.0f} (two-sided p = {triangles.p_two_sided:.3g})"
        )
        if is_too_large:
            return True, f"{triangle_text}, and {chi_square_text}."
        chi_square_result = "would have passed it" if chi_square.p_upper > SIGNIFICANCE_LEVEL else "is borderline"
        return True, f"{triangle_text}. Chi-square alone {chi_square_result} (p = {chi_square.p_upper:.3g})."
    if is_too_large:
        return True, f"Does not fit: {chi_square_text}" + (
            f", though the {motif} are not unusual." if triangles else "."
        )
    lower_tail_text = f"{size}, which is unusually small for the model (lower tail p = {chi_square.p_lower:.3g})."
    if not triangles and chi_square.p_lower <= level:
        return True, f"Does not fit: {lower_tail_text}"
    if moves_per_link == 0:
        return None, "No conclusion: no move was accepted, so these degrees may allow no other network."
    if moves_per_link < 1:
        return None, "No conclusion: the walks hardly moved. Raise `authors.steps_per_edge`."
    if chi_square.p_lower <= level:
        return False, f"Not rejected, but doubtful: {lower_tail_text}"
    if triangles:
        return False, (
            f"Not rejected, by chi-square (p = {chi_square.p_upper:.3g}) or by {motif} "
            f"(two-sided p = {triangles.p_two_sided:.3g})."
        )
    return (
        False,
        f"Not rejected by chi-square (p = {chi_square.p_upper:.3g}), which can pass a model that does not fit.",
    )


def describe_skipped_test(links: int, limit: int, seconds: float) -> str:
    return (
        f"Not tested: {links:,} links, and `authors.test_limit` is {limit:,}. With `--set authors.tests=always` the "
        f"test would take roughly {format_duration(seconds)} of processor time, shared among the cores."
    )


def format_duration(seconds: float) -> str:
    for size, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{max(2, seconds):.0f} seconds"
