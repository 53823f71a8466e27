"""Every stated limit and budget. `docs/limits.md` explains them."""

MESSAGE_CHARACTERS = 8_000
HISTORY_MESSAGES = 1_000

# What the models read of a conversation.
CONTEXT_TURNS = 20
REMEMBERED_TURNS = 41  # how far back a reply counts as given before
CONTEXT_TOKENS = 512
MESSAGE_TOKENS = 96

# Processes that compute replies.
USUAL_WORKERS = 4  # by default, where there are as many cores
WORKERS = 64

# HTTP. One address may be a whole office, so its limits are far above one person's use.
REQUEST_BYTES = 2 * 2**20
REQUEST_NESTING = 32
REQUEST_SECONDS = 20
UPLOAD_BYTES = 512 * 2**20
UPLOAD_FILES = 100
REQUESTS_PER_MINUTE = 30_000  # from one address
OPEN_REQUESTS_PER_ADDRESS = 96
OPEN_REQUESTS = 128  # past this, only addresses within their share are let in
REQUESTS_AT_WORK_PER_ADDRESS = 4  # that share. An address's further requests wait behind its own
REPLIES_AT_WORK = 16  # for each process, so that it has eight to read together while the last eight are sent
OVERFLOW = 4  # times OPEN_REQUESTS, at which everyone is refused
OPEN_CONNECTIONS = 700  # below the 1,024 files that a process may usually open
HEADER_SECONDS = 10
STORED_BYTES_PER_ADDRESS_DAY = 20 * 2**20
HANDOFFS_PER_ADDRESS_HOUR = 30
WRONG_SECRETS_PER_MINUTE = 10
SECRET_MIN_CHARACTERS = 12

# The owner's settings.
TITLE_CHARACTERS = 80
OPENING_QUESTIONS = 8
RETENTION_DAYS = 365  # by default. A visitor's cookie lasts as long
LONGEST_RETENTION_DAYS = 36_500

# Requests for a person.
TRANSCRIPT_EXCHANGES = 50
WEBHOOK_SECONDS = 4  # for each of connecting, sending and the answer
WEBHOOK_ATTEMPTS = 80  # about three days

# Imported files. Sizes count bytes after decompression.
FILE_BYTES = 512 * 2**20
BENCHMARK_BYTES = 4 * 2**30  # these files are streamed
ARCHIVE_BYTES = 256 * 2**20  # a workbook, a Word file or a zip file, unzipped; a PDF
ARCHIVE_FILES = 20_000
WORKBOOK_CELLS = 10_000_000
PAGE_BYTES = 16 * 2**20  # one Markdown, HTML or plain-text document, or a Word file's text
PAGE_NESTING = 128  # HTML elements
PDF_PAGES = 1_000
PDF_CONTENT_BYTES = 64 * 2**20  # everything but pictures
FOLLOW_UP_ENTRIES = 200_000  # from another bot's export: each question counts once for every entry that it follows
YAML_BYTES = 32 * 2**20
FILE_LINES = 10_000_000
BENCHMARK_LINE_CHARACTERS = 1_000_000
CELL_CHARACTERS = 100_000  # one question, answer or logged message
NESTING = 64
TABLE_COLUMNS = 1_000  # also the distinct keys of flat JSON records

# The store.
NAME_CHARACTERS = 200  # a visitor's or a conversation's id, or a search
CHAT_WAIT_SECONDS = 15  # for the turn to write; an import never delays a chat
EDIT_WAIT_SECONDS = 180  # edits and imports wait for each other
VISITOR_BYTES = 5 * 2**20  # of one visitor's conversations
INBOX_ITEMS = 1_000  # of each sort, in the review inbox

# How many of a file's contexts `evaluate` searches the whole index for, by default.
RECALL_CONTEXTS = 100
