"""The sizes past which kbc refuses an input. `docs/limits.md` lists them for users."""

from kbc_grammar.diagnostics import KbcError, Span

TEXT_BYTES = 16 << 20
"""A YAML, rule or DMN file."""
COMPILED_BYTES = 128 << 20
"""A `rules.json`."""
TABLE_BYTES = 1 << 30
"""A file of cases to learn from. Files to decide are streamed, and have no limit."""
LINE_CHARACTERS = 16 << 20
"""One line of a table file."""
COLUMNS = 16_384
"""The columns of a table file, blank ones included. A spreadsheet has no more."""
CELLS = 500_000_000
"""A table of cases: its rows times its columns."""
SHEET_CELLS = 25_000_000
"""The cells of a worksheet, from its corner to its last row and column."""
ROWS = 20_000_000
FACTS = 5_000
RULES = 200_000
RULE_ROWS = 10_000_000_000
"""The rules that are induced without pruning, times the distinct rows of their table. Time grows with it."""
BOX_CUTS = 1_000_000
"""The pieces that arise while overlapping cases with sets or `-` and different decisions are cut apart."""
BOX_PIECES = 50_000
"""The classes that such cases end up as, beyond their own number."""
BOX_CLAUSES = 3_000_000
"""The clauses of the discernibility function that stem from cases with sets or `-`."""
SYMBOLIC_CLASSES = 10_000
SYMBOLIC_REDUCTS = 2_000
SYMBOLIC_TERMS = 20_000
"""What `kbc reducts --method sympy` takes: distinct rows, reducts, and terms on the way to them."""
MATCHES = 8_000_000_000
"""A table's rules times the values and intervals that they tell apart. Deciding keeps a bit for each."""
ALTERNATIVES = 2_000
"""The boxes that the ANDs, ORs and NOTs of one written rule may expand to."""
EXPORT_TRIALS = 100_000
"""The combinations of values that an exported table may have to try for undecided upstream outputs."""
SQL_COLUMNS = 1_600
"""The columns in a step of an exported query: about two for each fact."""
SOURCE_BYTES = 128 << 20
"""One input of a fact source, such as an image file."""
IMAGE_PIXELS = 64_000_000
TRAINING_IMAGES = 20_000
CLASSES = 500
REQUEST_BYTES = 4 << 20
"""The body of a request to the server."""
UPLOAD_BYTES = 32 << 20
"""The same, where the knowledge base has a source that takes a file."""
BATCH_INPUTS = 10_000


def require(amount: int, limit: int, what: str, span: Span | None = None, hint: str = "") -> None:
    """Refuse an input that has more than `limit` of `what`."""
    if amount > limit:
        raise KbcError(f"too many {what}: {amount:,}, and the limit is {limit:,}", span, hint)
