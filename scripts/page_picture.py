"""Take the README's picture of the page, from invented records. Run `make test-browser` first.

python -m scripts.page_picture
"""

import shutil
from datetime import UTC, datetime
from importlib import import_module
from io import BytesIO
from pathlib import Path

from langgraph.store.memory import InMemoryStore
from PIL import Image

from surefoot.report_keeper.journal import Journal
from surefoot.report_keeper.page.content import page_content
from surefoot.report_keeper.page.document import page_document
from surefoot.report_keeper.rendering.renderer import Renderer
from surefoot.report_keeper.storage.platform import PlatformStore

NOW = datetime(2026, 10, 17, 23, 50, tzinfo=UTC)
PICTURE = Path(__file__).parents[1] / "docs" / "page.png"

if __name__ == "__main__":
    journal = Journal(PlatformStore(InMemoryStore()), Renderer(NOW.date(), "en"))
    import_module("tests.report_keeper.invented").invent(journal, 150)
    with import_module("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1240, "height": 1180})
        page.set_content(page_document(page_content(journal, NOW), "en").decode())
        picture = Image.open(BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(128, Image.Quantize.MAXCOVERAGE).save(PICTURE, optimize=True)
