"""The report's section that compares the ranks."""

from playwright.sync_api import expect
from synthetic_ranks import write_job, write_pipeline
from synthetic_trace import report


def test_a_wide_job_shows_its_straggler_first_and_offers_the_ranks_with_detail(tab, tmp_path):
    delays = [3000 * (rank == 17) for rank in range(20)]
    traces = write_job(tmp_path, delays, {19: {"clock": 5000}}, ["<b>a"] * 19 + ["b"])
    page = tab.open(report(tmp_path / "out", traces).folder)
    section = page.locator("#ranks")
    rows = section.get_by_role("region", name="Ranks").locator("tbody tr")
    expect(rows).to_have_count(16)
    expect(rows.first).to_have_text("Rank 17straggler<b>a10.0 ms0200 µs100.0%")
    section.get_by_role("button", name="Show all 20").press("Enter")
    expect(rows).to_have_count(20)
    section.get_by_role("heading", name="Clocks").click()
    expect(section.get_by_role("region", name="Clocks")).to_contain_text("\u22125.00 ms")
    expect(section).to_contain_text("cover 5 of the 20 ranks")
    expect(page.locator("#rank option")).to_have_count(5)


def test_the_heat_map_and_the_hosts_show_the_slow_rank(tab, tmp_path):
    delays = [3000 * (rank == 17) for rank in range(20)]
    traces = write_job(tmp_path, delays, hosts=[f"<i>{rank // 4}" for rank in range(20)])
    section = tab.open(report(tmp_path / "out", traces).folder).locator("#ranks")
    heat_map = section.get_by_role("img", name="Heat map of ranks by steps")
    opacity = (
        "canvas => [...canvas.getContext('2d').getImageData(0, 0, 1, 20).data].filter((_, i) => i % 4 == 3)"
    )
    assert heat_map.evaluate(opacity) == [255 * (rank == 17) for rank in range(20)]
    expect(section.locator(".heat-readout")).to_contain_text("Slowest: Rank 17 on <i>4")
    heat_map.hover(position={"x": 1, "y": 1})
    expect(section.locator(".heat-readout")).to_contain_text("Rank 0 on <i>0")
    rows = section.get_by_role("region", name="Hosts").locator("tbody tr")
    expect(rows.first).to_have_text("<i>4outlier16\u2013197.55 ms750 µs")


def test_a_pipeline_shows_each_stages_bubble(tab, tmp_path):
    page = tab.open(report(tmp_path / "out", write_pipeline(tmp_path)).folder)
    rows = page.get_by_role("region", name="Pipeline stages").locator("tbody tr")
    expect(rows).to_have_text(["Stage 002.80 ms3.20 ms53.3%", "Stage 113.80 ms2.20 ms36.7%"])
