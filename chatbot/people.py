"""Reaching a person: when the bot offers it, and how a request gets to the owner's webhook."""

import base64
import hmac
import json
import logging
import time
from collections.abc import Sequence

import httpx

from chatbot import defaults, limits
from chatbot.records import digest
from chatbot.store.exchanges import Exchange
from chatbot.store.handoffs import Handoff
from chatbot.store.state import Settings
from chatbot.store.store import Store
from chatbot.text.folding import is_chinese

logger = logging.getLogger(__name__)


def contact_after(exchanges: Sequence[Exchange], settings: Settings) -> str | None:
    """The owner's contact text, if a conversation ends in a handoff or in two declines."""
    actions = [each.action for each in exchanges[-2:]]
    if actions[-1:] == ["handoff"]:
        return exchanges[-1].shown
    if actions != ["decline", "decline"]:
        return None
    name = "contact_zh" if is_chinese(exchanges[-1].message) else "contact_en"
    return str(getattr(settings, name) or defaults.WORDING[name])


def transcript(store: Store, handoff: Handoff) -> list[Exchange]:
    """The latest of the conversation, since a visitor may add details after asking."""
    return store.conversations.recent(handoff.conversation, handoff.visitor, limits.TRANSCRIPT_EXCHANGES)


def webhook_secret(store: Store) -> str:
    """In the form that Standard Webhooks libraries take. It gives away nothing of the owner's secret."""
    return "whsec_" + base64.b64encode(_key(store)).decode()


def deliver_next(store: Store) -> bool:
    """Post one request that is due to the webhook, and say whether there was one."""
    url = store.settings().webhook
    if not url or not (handoff := store.conversations.handoffs.claim()):
        return False
    body = _event(store, handoff)
    name, sent = f"msg_{digest(str(handoff.id), handoff.time.isoformat())}", str(int(time.time()))
    signature = base64.b64encode(hmac.digest(_key(store), f"{name}.{sent}.".encode() + body, "sha256")).decode()
    headers = {"webhook-id": name, "webhook-timestamp": sent, "webhook-signature": f"v1,{signature}"}
    headers["content-type"] = "application/json"
    try:
        # Streamed, so that the answer's body is never read.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=limits.WEBHOOK_SECONDS) as answer:
            failure = "" if answer.is_success else f"status {answer.status_code}"
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        failure = type(error).__name__  # its message may quote the address, which is often a secret
    if failure:
        logger.warning("The webhook did not take a request for a person, at try %d: %s.", handoff.attempts + 1, failure)
    else:
        store.conversations.handoffs.mark_delivered(handoff)
    return True


def _key(store: Store) -> bytes:
    return hmac.digest(store.secret().encode(), b"webhook", "sha256")


def _event(store: Store, handoff: Handoff) -> bytes:
    exchanges = [
        {"question": each.message, "message": each.shown, "action": each.action, "time": each.time.isoformat()}
        for each in transcript(store, handoff)
    ]
    data = {"address": handoff.address, "conversation": handoff.conversation, "visitor": handoff.visitor}
    event = {"type": "handoff.requested", "timestamp": handoff.time.isoformat()}
    return json.dumps(event | {"data": data | {"transcript": exchanges}}, ensure_ascii=False).encode()
