"""URL fragments of the page's entries. assets/navigation.js resolves them."""

from urllib.parse import quote


def get_group_address(level: str, index: int) -> str:
    """Return the address of the reference's community or topic; `level` is "community" or "topic"."""
    return f"#{level}={index}"


def get_keyword_address(keyword: str) -> str:
    """Return the address of the entry of one of the reference's keywords."""
    return f"#keyword={quote(keyword, safe='')}"


def get_variant_address(variant: str) -> str:
    """Return the address that shows a row of `variants` on the map. Random removals have no map."""
    return f"#variant={quote(variant, safe='')}"
