"""The model's context: what it holds, when it is renewed, and how the model is asked."""
