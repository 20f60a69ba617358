"""Checks the README and docs/ against the repository. These tests need no build."""

import re
from pathlib import Path

import pytest
from harness import ROOT, execute

README = ROOT / "README.md"
PAGES = sorted(ROOT.glob("docs/**/*.md"))


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The page's links within the repository."""
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", prose(page)) if "://" not in link]


def target(page, link):
    path = link.partition("#")[0]
    return (page.parent / path).resolve() if path else page


def works(page, link):
    file, anchor = target(page, link), link.partition("#")[2]
    return file.exists() and (not anchor or anchor in anchors(file))


@pytest.mark.parametrize("page", [README, *PAGES], ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    assert [link for link in links(page) if not works(page, link)] == []


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="this copy of the source is not a git checkout")
def test_every_docs_path_that_the_source_names_exists():
    named = execute("git", "grep", "-Ioh", r"\bdocs/[a-z/-]*\.\(md\|png\)\(#[a-z0-9-]*\)\?", cwd=ROOT)
    assert named.stdout, named.stderr
    assert [path for path in sorted(set(named.stdout.split())) if not works(README, path)] == []


def test_every_page_is_listed_in_the_readme_or_in_the_list_of_findings():
    indexes = README, ROOT / "docs/reference/findings.md"
    listed = {target(index, link) for index in indexes for link in links(index)}
    assert [page for page in PAGES if page not in listed] == []


def test_the_page_on_summary_json_has_every_key():
    # Lint checks that these types have exactly the keys that `torchprof report` writes. The timeline's
    # data is only in report.html.
    files = [file for file in ROOT.glob("report/page/types/*.d.ts") if file.name != "timeline.d.ts"]
    types = re.sub(r"//.*|/\*[\s\S]*?\*/", "", "\n".join(map(Path.read_text, files)))
    keys = set(re.findall(r"(\w+)\??:", types))
    documented = set(re.findall(r"`(\w+)`", prose(ROOT / "docs/reference/summary-json.md")))
    assert {"schema", "step_self_us", "requested_bytes"} <= keys
    assert keys - documented == set()
