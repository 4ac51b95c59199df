import re

import pytest

from tests.guides.reader import GUIDES


def anchors(page):
    headings = re.findall(r"^#+ (.+)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("guide", sorted(GUIDES.glob("*.md")), ids=lambda guide: guide.stem)
def test_each_link_leads_to_a_page_and_its_heading(guide):
    links = re.findall(r"\]\(([^)#]*)#?([^)]*)\)", guide.read_text(encoding="utf-8"))
    assert links
    for name, anchor in links:
        page = guide.parent / name if name else guide
        assert page.is_file(), name
        assert not anchor or anchor in anchors(page), f"{name}#{anchor}"
