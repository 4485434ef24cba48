"""The colours of the light and the dark theme."""

from textual.theme import Theme

MUTED = "$foreground 70%"
"""The style of text that is less important than what is around it."""

DARK = Theme(
    "rejudge-dark",
    primary="#7aa2f7",
    secondary="#7dcfff",
    accent="#bb9af7",
    warning="#e0af68",
    error="#f7768e",
    success="#9ece6a",
    foreground="#d5d9e6",
    background="#16181f",
    surface="#1d2029",
    panel="#292d3b",
    dark=True,
)
LIGHT = Theme(
    "rejudge-light",
    primary="#2456b8",
    secondary="#0b6a87",
    accent="#7440b8",
    warning="#96590a",
    error="#b82840",
    success="#3a6e1c",
    foreground="#23262f",
    background="#fbfbf8",
    surface="#f1f1ec",
    panel="#e2e3e0",
    dark=False,
)
