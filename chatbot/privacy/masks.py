"""What a template or an anonymiser left in place of a value."""

import re

_FIELDS = (
    "(?:(?:FIRST|LAST|FULL|USER|CUSTOMER|AGENT)[ _]?)?NAME|PERSON|E-?MAIL|PHONE|ADDRESS|LOCATION|REDACTED|MASKED"
    "|(?:ORDER|USER|ACCOUNT|CARD)[ _]?(?:ID|NUMBER)|NUMBER|DATE|URL"
)
_MASK = re.compile(
    r"\{\{[^{}]{1,80}\}\}|\[[\u4e00-\u9fff]{1,6}x\]|(?i:\[redacted\])|__(?:url|path|number|email)__"
    rf"|[\[<{{](?:{_FIELDS})(?:[ _][A-Z0-9]{{1,20}}){{0,2}}[\]>}}]"
)


def has_mask(reply: str) -> bool:
    return _MASK.search(reply) is not None
