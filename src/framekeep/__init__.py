"""Framekeep lets a multimodal model play long visual games."""
