"""What holds until the owner chooses otherwise."""

THRESHOLD = 0.45  # chosen on the development tasks

WORDING = {
    "decline_en": "Sorry, I don't have an answer to that.",
    "decline_zh": "抱歉，这个问题我还没有答案。",
    "greeting_en": "Hello! How can I help?",
    "greeting_zh": "您好！请问有什么可以帮您？",
    "thanks_en": "You're welcome!",
    "thanks_zh": "不客气！",
    "acknowledgement_en": "Is there anything else I can help with?",
    "acknowledgement_zh": "还有其他问题吗？",
    "goodbye_en": "Goodbye!",
    "goodbye_zh": "再见！",
    "contact_en": "This needs a person from our team.",
    "contact_zh": "这需要由我们的工作人员来处理。",
}
