"""The page of a job that generates text for overlapping requests."""

from harness import PYTHON, launch, script
from playwright.sync_api import expect

PROGRAM = """
import asyncio
embed, project = torch.nn.Embedding(500, 32), torch.nn.Linear(32, 500)
async def answer():
    with record_function("request"):
        tokens = torch.ones(1, 9, dtype=torch.long)
        for _ in range(12):
            tokens = project(embed(tokens))[:, -1].argmax(-1, keepdim=True)
        await asyncio.sleep(0.02)
async def main():
    for _ in range(5):
        await asyncio.gather(answer(), answer())
asyncio.run(main())
"""


def test_requests_and_tokens_have_their_cards_and_requests_have_rows_in_the_timeline(tab, tmp_path):
    page = tab.open(launch(tmp_path, PYTHON, script(tmp_path, PROGRAM), options=["--step=request"]).folder)
    expect(page.locator("#requests")).to_contain_text("10 requests")
    expect(page.locator("#requests")).to_contain_text("At most 2 ran at once")
    expect(page.locator("#generation")).to_contain_text("tokens a second while decoding")
    expect(page.locator(".lane", has_text="Requests")).to_have_count(2)
