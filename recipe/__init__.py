"""How the weights in `chatbot/weights` are made. `docs/model-card.md` gives the commands and the data's licences."""
