"""Knows a secret by the name beside it: in any syntax of a log, and among the variables of the environment."""

import os
import re
from base64 import b64encode
from functools import cache
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick, MatchKind

_KEYS = ("api", "access", "private", "account", "auth", "signing", "encryption", "license", "master", "deploy", "app")
_PASSWORDS = ("password", "passwd", "passphrase", "passcode", "secret", "storepass", "keypass", "dbpass", "sshpass")
_SURE = (*_PASSWORDS, "token", *(f"{kind}{joint}key" for kind in _KEYS for joint in ("", "_", "-")))
_SHORT = ("pw", "pwd", "pass", "psk")
"""Sure too, where a value is plainly assigned."""
_COMMON = ("key", "login", "session", "signature", "salt", "cookie")
"""What follows such a word must be long to count."""
_VAGUE = ("credential", "creds", "auth", "pat", "otp", "sessionid", "session_id", "jwt", "hmac", *_COMMON)
NAMES = (*_SURE, *_SHORT, *_VAGUE)

QUOTE = r"""(?:\\*+["'`])"""
BARE = r"""(?:[^\s"'`&,;\\]|\\++(?!["'`&,;]|[nr]\b)|\\*+[&,;](?![\w .\\-]{0,40}=|[\s"'\\]|$))"""
"""A character of a value without quotes. It runs through a separator unless another setting or a space follows."""

_NAME_AND_VALUE = re.compile(
    rf"""(?P<rest>[\w-]{{0,30}}+){QUOTE}?\]?(?:
        (?:,\s*|\s+|</\w+>\s*<){QUOTE}?(?P<field>value){QUOTE}?\ *\\*[:=>]\ *          # name: X, value: ...
      | (?::\ ?[\w.?]{{1,20}}+(?=\ =))?                                             # a type
        [ \t]*+\\*(?P<mark>=>|[:?=+]?=|:(?!:)|[,(>])
        (?:\ *[|>]-?\n|\n(?=\ +\S*[^\s:](?:\n|$)))?(?P<gap>[ \t]*+)
      | [ \t]++(?:for\ (?:user\ )?\S{{1,60}}?(?::|\ is)\ |(?:is|was|to|provided|used):?[ ]
                 |[-<>|.]{{1,40}}+\ +|[\[<](?=[\w-]++[\]>]))?
    )(?:\[(?={QUOTE})|<!\[cdata\[|some\()?
    (?:[bru]?(?P<quote>{QUOTE})(?P<quoted>(?:\\++["'](?![\s,;:)}}\]]|$)|(?!(?P=quote)).){{3,2000}}+)
      | (?<=[>\[])(?P<text>[^<>\n]{{3,2000}}?)(?:\]\]>)?\\*<\\*/
      | (?P<bare>{BARE}{{3,}}+))""",
    re.VERBOSE,
)
# Such a name is about a secret, and holds none.
_NO_SECRET = re.compile(
    r"(?i).*(?:file|path|dir|name|ur[li]|endpoint|id|ref|type|kind|length|size|count|limit|policy|field|stdin|sock)s?$"
)
# Such a name holds a secret as surely as its first part does.
_ONE_OF_SEVERAL = re.compile(r"(?i)\d*$|.*(?:key|base|value)$|[_-]?(?:confirm|prod|dev|staging|old|new)")
_NO_KEY = re.compile(
    r"(?:cache|primary|foreign|public|restore|sort|idempotency|object|host|recv|by|with|for)[ _-]?\0"
    r"| \0.*[g-z][a-z]*-\w"
)
# A path, an address, a version, a call, an object or a file.
_PLAIN = re.compile(
    r"[/.$<(\[{@*-]|\w+://|[a-z]:\\|\w*:?\d+\.\d|[\w.$:]+[(<]|[\w.$]+@[0-9a-f]{6,8}\b|[\w./-]+\.[a-z]{1,4}(?::\d+)*\W*$"
)
_UNLIKE_A_WORD = re.compile(r"[a-z]\d|\d[a-z]|[a-z][!@#$%^*+][a-z]")
# What a program says of a password, or shows in place of one. Masked, two errors would read as one.
_REMARK = re.compile(
    r"(?:.*\W)?(?:is|are|was|be|has|does|not|no|too|must|should|can|cannot|the|this|of|to|for|required|invalid|missing"
    r"|expired|incorrect|wrong|empty|blank|denied|failed|mismatch|unset)(?: .*|[.!]?)$"
    r"|(?:none|null|nil|undefined|true|false|yes|str|string|\w*(?:error|exception)|\d{1,5}|\$\{?\w+\}?)\W*$"
)
_PARTS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+")
_SHORTEST_VARIABLE, _SHORTEST_WORD = 6, 11


def is_unlike_prose(value: str) -> bool:
    return bool(_UNLIKE_A_WORD.search(value)) and not _PLAIN.match(value)


def named_secret(text: str, plain: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the value is of the name at `start:end`, if it is a secret. `plain` is the text in lower case."""
    name = plain[start:end]
    if name not in _SURE and start and text[start - 1].isalpha() and text[start - 1].isupper() >= text[start].isupper():
        return None
    if not (found := _NAME_AND_VALUE.match(plain, end)):
        return None
    rest, form = text[end : found.end("rest")], found.lastgroup or "bare"
    is_another_word = rest[:1].isalpha() and rest[0].isupper() == text[end - 1].isupper() and rest.lower() != "s"
    if is_another_word or _NO_SECRET.match(rest):
        return None
    value = found[form].rstrip(")]}>") if form == "bare" and found["mark"] != "=" else found[form]
    before, after = plain[max(start - 60, 0) : start], plain[found.start(form) + len(value) :][:1]
    if len(value) < 3 or _REMARK.match(value[:200]) or (name == "key" and _NO_KEY.search(f"{before}\0{value}")):
        return None
    # Kubernetes and vaults know a secret by its name.
    if name == "secret" and not found["mark"] and plain.startswith((" not found", " already"), found.end() + 1):
        return None
    is_sure = name in _SURE or (name in _SHORT and found["mark"] != ":") or before.endswith("_") * (name == "auth")
    is_sure = is_sure and (text[start:end].isupper() or bool(_ONE_OF_SEVERAL.match(rest)))
    if (is_sure and _is_assigned(found, before, after, name)) or (
        len(value) >= (16 if name in _COMMON and not before.endswith(".") else 8)
        and is_unlike_prose(value)
        and not value.startswith("test")
        and " " not in value
        and (found["mark"] or found["quote"] or not ((rest and not is_sure) or "test_" in before[-30:]))
        and (found["mark"] != "(" or found["quote"])
    ):
        return found.start(form), found.start(form) + len(value)
    return None


def _is_assigned(found: re.Match[str], before: str, after: str, name: str) -> bool:
    """Whether the syntax leaves no doubt that this is the name's value, whatever it looks like."""
    lead = before.rstrip("abcdefghijklmnopqrstuvwxyz0123456789_.-")
    mark, whole_name = found["mark"], before[len(lead) :] + name
    if found["field"] or found["text"] or (whole_name.startswith("-") and mark in (None, ",")):
        return found["bare"] is None or found["bare"][0] != "-"
    # What a parser did not expect is a token too.
    if whole_name == "token" and mark == ":" and lead[-2:-1].isalpha() and lead.endswith(" "):
        return False
    if found["quote"]:
        # A pair such as ('PASSWORD', 'x'), but not a list of names.
        is_pair = lead.rstrip("\\\"'").endswith("(") and not any(word in found["quoted"] for word in ("user", *_SURE))
        return (
            (mark != "," or is_pair) if mark else name.startswith("pass") and name in _PASSWORDS and not found["rest"]
        )
    if mark == ":" and not _PLAIN.match(found["bare"]):
        return after in ("", "\n", ",", "}", "]", ")") if found["gap"] else lead[-1:] in ("", " ", "\n", "{", "[", "(")
    is_code = found["gap"] and (after not in ("", "\n") or _PLAIN.match(found["bare"]) or "." in found["bare"])
    return mark in ("=", "=>", "+=") and not is_code and not (name in _SHORT and _PLAIN.match(found["bare"]))


@cache
def secret_variables() -> AhoCorasick | None:
    """Finds the values of this process's variables that are named as secrets, also line by line and encoded."""
    values: set[str] = set()
    for name, value in os.environ.items():
        parts = [part.lower() for part in _PARTS.findall(name)]
        is_secret = any(word in name.lower() for word in _SURE) or (
            name not in ("PWD", "OLDPWD")
            and any(part.removesuffix("s") in (*_SHORT, "credential", "key", "pat") for part in parts[-1:])
        )
        if is_secret and not _NO_SECRET.match(name) and not os.path.exists(value):  # noqa: PTH110
            encoded = value.encode(errors="replace")
            # A test database's `postgres` is also a word of its errors.
            lines = [line.strip() for line in encoded.decode().splitlines() if not line.startswith("-----")]
            lines = [line for line in lines if len(line) >= (_SHORTEST_WORD if line.isalpha() else _SHORTEST_VARIABLE)]
            values.update([*lines, quote(encoded, safe=""), b64encode(encoded).decode()] if lines else ())
    return AhoCorasick(sorted(values), MatchKind.LeftmostLongest) if values else None
