import csv
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect

from citescope.report.blocks import Column, CommunityPapers, Section, Table
from citescope.report.page import render_page
from citescope.report.render import render_section, render_section_files
from tests.report.awkward_study import GROUP, SCRIPT, TITLES
from tests.report.support import count_overlaps, get_map_state, get_print_label_boxes, open_report

PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}


def download_file(page, locator):
    with page.expect_download() as download:
        locator.click()
    return Path(download.value.path())


def read_csv(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_the_page_alone_holds_its_figures_and_keeps_text_as_text(page, awkward, tmp_path):
    open_report(page, awkward.page, tmp_path)
    expect(page.locator(".verdict").first).to_have_text(awkward.summary("stability")[0])
    links = page.locator("a").evaluate_all("(links) => links.map((link) => link.getAttribute('href'))")
    assert [link for link in links if not link.startswith(("#", "https://", "data:"))] == []
    stored = Path(awkward.output.uri, "figures", "stability-map")
    pdf = download_file(page, page.locator("[download='stability-map.pdf']"))
    assert pdf.read_bytes() == stored.with_suffix(".pdf").read_bytes()
    svg = download_file(page, page.locator("[data-file='stability-map.svg']"))
    assert ElementTree.canonicalize(from_file=svg) == ElementTree.canonicalize(from_file=stored.with_suffix(".svg"))

    papers = page.locator("#paper-table")
    papers.get_by_role("searchbox").fill("injected")
    papers.get_by_role("link", name=SCRIPT).click()
    expect(page.locator("#entry h3")).to_have_text(SCRIPT)
    page.keyboard.press("Escape")
    papers.get_by_role("searchbox").fill("calc")
    assert read_csv(download_file(page, papers.get_by_role("button", name="CSV")))[1][0] == f"'{TITLES[1]}"
    assert page.evaluate("[window.injected, document.images.length]") == [None, 0]


def test_the_map_shows_variants_and_opens_what_is_clicked(page, awkward, tmp_path):
    open_report(page, awkward.page, tmp_path)
    for boxes in (get_map_state(page)["labelBoxes"][1:], get_print_label_boxes(page)):
        assert (len(boxes), count_overlaps(boxes)) == (len(awkward.topics), 0)
    page.select_option("#map-variant", label="Without “</script>wavelet”")
    expect(page.locator("#map-status")).to_contain_text("150 of the reference's 180 papers remain")
    expect(page.locator("#map-legend li")).to_contain_text(
        ["kept: 5", "thinned: 0", "split: 0", "merged: 0", "gone: 1"]
    )

    communities = page.locator("#community-table")
    gone = awkward.communities.query("top_keyword == '</script>wavelet'").iloc[0]
    communities.get_by_label("Filter by fate").select_option("g")
    expect(communities.locator("tbody td:nth-child(2)")).to_have_text([gone.label])
    communities.get_by_label("Filter by fate").select_option("")
    communities.get_by_label("Filter by topic").select_option(str(gone.topic))
    expect(communities.locator("tbody tr")).to_have_count(int(awkward.topics.communities[gone.topic]))

    x, y, _ = page.evaluate(
        "(i) => document.querySelector('canvas').mapView.getDisc('community', i)", int(gone.community)
    )
    page.locator("canvas").hover(position={"x": x, "y": y})
    expect(page.locator(".tooltip")).to_contain_text("gone")
    page.locator("canvas").click(position={"x": x, "y": y})
    expect(page.locator("#entry h3")).to_have_text(gone.label)
    expect(page.locator("#entry tbody tr")).to_have_count(GROUP)


def test_entries_have_addresses_and_back_retraces_them(page, awkward, tmp_path):
    url = open_report(page, awkward.page, tmp_path, "#keyword=..%2Fup%2Fdown")
    entry, title = page.locator("#entry"), page.locator("#entry h3")
    expect(title).to_have_text("../up/down")
    expect(entry.locator(".table", has_text="Matches in context")).to_contain_text("methods with up down")
    expect(entry.locator("mark").first).to_have_text("up down")
    entry.locator("a[href^='#topic=']").first.click()
    expect(entry).to_contain_text("<b>Leader4</b>")
    expect(title).to_be_focused()
    page.go_back()
    entry.get_by_text("Show the map without it").click()
    expect(page.locator("#map-status")).to_contain_text("Without “../up/down”")
    expect(page.locator("#map")).to_be_focused()
    page.go_back()
    expect(title).to_have_text("../up/down")
    entry.get_by_role("button", name="Close").click()
    expect(entry).to_be_hidden()
    page.locator("nav").get_by_text("Growth").click()
    expect(page.locator("#stability-growth")).to_be_focused()
    page.goto(f"{url}#community=999")
    expect(title).to_contain_text("no community “999”")


def test_searching_a_title_gives_that_paper_and_its_community(page, awkward, tmp_path):
    open_report(page, awkward.page, tmp_path)
    members = awkward.reliability.set_index("paper_id")
    for query, paper_id in [
        ("Theme1 methods with cmd, part 31", "p031"),
        ("ERDOS", "p002"),
        ('10.1234/a<"101', "p101"),
    ]:
        for table, address in [("paper", members.node[paper_id]), ("community", members.community[paper_id])]:
            page.locator(f"#{table}-table").get_by_role("searchbox").fill(query)
            expect(page.locator(f"#{table}-table tbody a").first).to_have_attribute("href", f"#{table}={address}")


@pytest.mark.parametrize("page", [PHONE], indirect=True)
def test_a_phone_has_contents_and_a_map_that_drags_and_pinches(page, awkward, tmp_path):
    open_report(page, awkward.page, tmp_path)
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
    page.get_by_role("button", name="Contents").tap()
    page.locator("nav").get_by_text("The map", exact=True).tap()
    expect(page.locator("#contents")).to_be_hidden()
    expect(page.locator("canvas")).to_be_in_viewport()
    session, top = page.context.new_cdp_session(page), page.locator("canvas").bounding_box()["y"]

    def move_fingers(*steps):
        for index, points in enumerate([*steps, []]):
            touches = [{"x": x, "y": top + y, "id": finger} for finger, (x, y) in enumerate(points)]
            kind = "touchStart" if index == 0 else "touchMove" if points else "touchEnd"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": touches})
        return get_map_state(page)

    before = get_map_state(page)
    assert min(box["height"] for box in before["labelBoxes"][1:]) >= 14
    dragged = move_fingers([(100, 100)], [(130, 130)], [(160, 140)])
    assert (dragged["left"] - before["left"], dragged["top"] - before["top"]) == pytest.approx((60, 40), abs=1)
    pinched = move_fingers([(150, 100), (200, 100)], [(130, 100), (220, 100)], [(100, 100), (250, 100)])
    assert pinched["scale"] / before["scale"] == pytest.approx(3, rel=0.05)
    assert count_overlaps(pinched["labelBoxes"]) == 0
    expect(page.locator("#entry")).to_be_hidden()


def test_every_row_and_list_item_of_a_long_table_can_be_reached(page, tmp_path):
    rows = [{"number": number, "names": [f"<i>{number}-{item}" for item in range(8)]} for number in range(450)]
    section = Section("Long", [Table("Rows", [Column("number", "Number", ","), Column("names", "Names")], rows)])
    html = render_section_files("long", section)["section.html"].decode()
    results = SimpleNamespace(manifest={"analyses": {}, "study": {"keywords": [], "source": None}})
    open_report(page, render_page({"long": html}, results), tmp_path)
    page.get_by_role("button", name="Number").click()
    page.get_by_role("button", name="Next").click()
    expect(page.locator("tbody td").first).to_have_text("434")
    page.get_by_text("and 3 more").first.click()
    assert "<i>434-7" in page.locator("tbody tr").first.inner_text()
    downloaded = read_csv(download_file(page, page.get_by_role("button", name="CSV")))
    assert downloaded[1:] == [[str(row["number"]), ", ".join(row["names"])] for row in reversed(rows)]


def test_other_analyses_add_papers_to_a_communitys_entry(page, awkward, tmp_path):
    core = {"community": 0, "title": "<b>A core</b>", "url": "https://doi.org/10.1/x", "note": None}
    files = {
        "stability": render_section("stability", awkward),
        "roles": render_section_files("roles", Section("Roles", [CommunityPapers("Core papers", [core])])),
    }
    html = render_page({name: own["section.html"].decode() for name, own in files.items()}, awkward)
    open_report(page, html, tmp_path, "#community=0")
    expect(page.locator("#entry").get_by_text("<b>A core</b>")).to_have_attribute("href", core["url"])


def test_entries_open_inside_a_notebooks_frame(page, awkward):
    page.set_content(awkward._repr_html_())
    frame = page.frame_locator("iframe")
    frame.locator("#topic-table tbody a").first.click()
    expect(frame.locator("#entry h3")).to_have_text(awkward.topics.label[0])
    frame.get_by_role("button", name="Close").click()
    expect(frame.locator("#entry")).to_be_hidden()
