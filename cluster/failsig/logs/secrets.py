"""What a secret looks like: the name beside it, its own shape, or the command around it."""

import os
import re
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from typing import NamedTuple
from urllib.parse import quote

from ahocorasick_rs import AhoCorasick, MatchKind

from failsig.support.lazy_patterns import regex

_KEYS = (
    *("api", "access", "private", "priv", "account", "auth", "signing", "encryption", "master", "deploy", "app"),
    *("license", "licence", "activation"),
)
_CODES = ("activation", "recovery", "backup", "mfa", "2fa")
_PASSWORDS = (
    *("password", "passwd", "passphrase", "passcode", "secret", "storepass", "keypass", "dbpass", "sshpass"),
    *("requirepass", "passwort", "kennwort", "mot_de_passe"),
)
_ONE_TIME_CODES = tuple(f"{kind}{joint}code" for kind in _CODES for joint in ("", "_", "-"))
_SURE = (*_PASSWORDS, *_ONE_TIME_CODES, "token", *(f"{kind}{joint}key" for kind in _KEYS for joint in ("", "_", "-")))
_SHORT = ("pw", "pwd", "psw", "pass", "psk", "senha")
"""Sure too, where a value is plainly assigned."""
_ENDS_A_VARIABLE = ("credential", "cred", "pat", "auth")
"""As sure as those, at the end of a name in capitals."""
_NUMBERS = ("pin", "otp", "cvv", "cvc", "card_number", "cardnumber")
"""Digits alone are a secret under such a name, as they are under a password's."""
_COMMON = ("key", "login", "session", "signature", "salt", "cookie", "license", "licence", "serial", "unseal")
"""What follows such a word must be long to count."""
_VAGUE = (*_ENDS_A_VARIABLE, *_NUMBERS, *_COMMON, "sessionid", "session_id", "jwt", "hmac", "totp", "pepper", "bearer")
NAMES = (*_SURE, *_SHORT, *_VAGUE)

QUOTE = r"""(?:\\*+["'`])"""
BARE = r"""(?:[^\s"'`&,;\\]|\\++(?!["'`&,;]|[nr]\b)|\\*+[&,;](?![\w .\\-]{0,40}=|[\s"'\\]|$))"""
"""A character of a value without quotes. It runs through a separator unless another setting or a space follows."""

_NAME_AND_VALUE = regex(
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
_NO_SECRET = regex(
    r"(?i).*(?:file|path|dir|name|ur[li]|endpoint|id|ref|type|kind|length|size|count|limit|policy|field|stdin|sock)s?$"
)
# Such a name holds a secret as surely as its first part does.
_ONE_OF_SEVERAL = regex(r"(?i)\d*$|.*(?:key|base|value)$|[_-]?(?:confirm|prod|dev|staging|old|new)")
_NO_KEY = regex(
    r"(?:cache|primary|foreign|public|restore|sort|idempotency|object|host|recv|by|with|for)[ _-]?\0"
    r"| \0.*[g-z][a-z]*-\w"
)
# A path, an address, a version, a call, an object or a file.
_PLAIN = regex(
    r"[/.$<(\[{@*-]|\w+://|[a-z]:\\|\w*:?\d+\.\d|[\w.$:]+[(<]|[\w.$]+@[0-9a-f]{6,8}\b|[\w./-]+\.[a-z]{1,4}(?::\d+)*\W*$"
)
_UNLIKE_A_WORD = regex(r"[a-z]\d|\d[a-z]|[a-z][!@#$%^*+][a-z]")
# What a program says of a password, or shows in place of one. Masked, two errors would read as one.
_REMARK = regex(
    r"(?:.*\W)?(?:is|are|was|be|has|does|not|no|too|must|should|can|cannot|the|this|of|to|for|required|invalid|missing"
    r"|expired|incorrect|wrong|empty|blank|denied|failed|mismatch|unset)(?: .*|[.!]?)$"
    r"|(?:none|null|nil|undefined|true|false|yes|str|string|\w*(?:error|exception)|\d{1,5}|\$\{?\w+\}?)\W*$"
)
_MORE_WORDS = regex(r"(?: [^\s\"';=./-][^\s\"';=/]*+){1,30}+")
_PARTS = regex(r"[A-Z]?[a-z]+|[A-Z]+")
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_.-"
_SHORTEST_VARIABLE, _SHORTEST_WORD = 6, 11


def is_unlike_prose(value: str) -> bool:
    return bool(_UNLIKE_A_WORD.search(value)) and not _PLAIN.match(value)


def named_secret(text: str, plain: str, start: int, end: int) -> tuple[int, int] | None:
    """Where the value is of the name at `start:end`, if it is a secret. `plain` is the text in lower case."""
    name = plain[start:end]
    ends_a_word = start and text[start - 1].isalpha() and text[start - 1].isupper() >= text[start].isupper()
    # No word of English ends as `rootpw` does.
    if ends_a_word and name not in _SURE and name != "pw" and not text.endswith("-D", 0, start):
        return None
    if not (found := _NAME_AND_VALUE.match(plain, end)):
        return None
    rest, form = text[end : found.end("rest")], found.lastgroup or "bare"
    is_another_word = rest[:1].isalpha() and rest[0].isupper() == text[end - 1].isupper() and rest.lower() != "s"
    if is_another_word or _NO_SECRET.match(rest):
        return None
    value = word = found[form].rstrip(")]}>") if form == "bare" and found["mark"] != "=" else found[form]
    before, is_capitals = plain[max(start - 60, 0) : start], text[start:end].isupper()
    if form == "bare" and name.startswith("pass") and found["mark"] in ("=", ":"):
        value += _rest_of_phrase(plain, before, found.start(form) + len(value), is_capitals)
    span = found.start(form), found.start(form) + len(value)
    after = plain[span[1] : span[1] + 1]
    if value.isdigit() and name in (*_NUMBERS, *_PASSWORDS, *_ONE_TIME_CODES) and _ONE_OF_SEVERAL.match(rest):
        is_given = found["mark"] in ("=", ":", "=>") or before.endswith("--")
        if is_given and len(value) >= (3 if name.startswith("cv") else 4):
            return span
    if len(value) < 3 or _REMARK.match(value[:200]) or (name == "key" and _NO_KEY.search(f"{before}\0{value}")):
        return None
    # Kubernetes and vaults know a secret by its name.
    if name == "secret" and not found["mark"] and plain.startswith((" not found", " already"), found.end() + 1):
        return None
    ends_a_variable = before.endswith("_") and is_capitals and rest.lower() in ("", "s")
    is_sure = name in _SURE or (name in _SHORT and found["mark"] != ":")
    is_sure = is_sure or (before.endswith("_") and (name == "auth" or (name in _SHORT and bool(found["quote"]))))
    is_sure = is_sure and (is_capitals or bool(_ONE_OF_SEVERAL.match(rest)))
    is_sure = is_sure or (ends_a_variable and name in (*_SHORT, *_ENDS_A_VARIABLE) and not _PLAIN.match(value))
    if (is_sure and _is_assigned(found, before, after, name)) or (
        len(word) >= (16 if name in _COMMON and not before.endswith(".") else 8)
        and is_unlike_prose(word)
        and not word.startswith("test")
        and " " not in word
        and (
            found["mark"] or found["quote"] or not ((rest not in ("", "s") and not is_sure) or "test_" in before[-30:])
        )
        and (found["mark"] != "(" or found["quote"])
    ):
        return span
    return None


def _rest_of_phrase(plain: str, before: str, end: int, is_capitals: bool) -> str:
    """The further words of a value, up to what closes it: as in 'A=b c', in ;A=b c; and on a line of `env`."""
    lead = before.rstrip(_NAME_CHARACTERS)
    opens_its_line = is_capitals and not lead.rpartition("\n")[2].strip()
    closers = ("", "\n") if opens_its_line else (lead[-1:],) if lead.endswith(("'", '"', ";")) else ()
    words = _MORE_WORDS.match(plain, end)
    is_closed = words and plain[words.end() : words.end() + 1] in closers
    return words[0] if words and is_closed and not _REMARK.match(words[0][:200]) else ""


def _is_assigned(found: re.Match[str], before: str, after: str, name: str) -> bool:
    """Whether the syntax leaves no doubt that this is the name's value, whatever it looks like."""
    lead = before.rstrip(_NAME_CHARACTERS)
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
            and any(
                part.removesuffix("s") in (*_SHORT, "credential", "cred", "key", "pat", "pin") for part in parts[-1:]
            )
        )
        if is_secret and not _NO_SECRET.match(name) and not os.path.exists(value):  # noqa: PTH110
            encoded = value.encode(errors="replace")
            # A test database's `postgres` is also a word of its errors.
            lines = [line.strip() for line in encoded.decode().splitlines() if not line.startswith("-----")]
            lines = [line for line in lines if len(line) >= (_SHORTEST_WORD if line.isalpha() else _SHORTEST_VARIABLE)]
            values.update([*lines, quote(encoded, safe=""), b64encode(encoded).decode()] if lines else ())
    return AhoCorasick(sorted(values), MatchKind.LeftmostLongest) if values else None


class SecretShape(NamedTuple):
    example: str
    """The secret is between « and ». `…20` stands for that many random letters and digits."""
    hints: tuple[str, ...]
    """The pattern runs only on text that holds one of these, in any case."""
    pattern: str
    """Its group `secret` is masked."""
    accepts: Callable[[str], bool] = bool
    """Is given the secret as it was written."""


# A word starts after an escaped line break or mark too, as in \nsk-... and %3Dsk-...
_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%..)|(?<=%25..)|(?<=\\x..)|(?<=\\u00..)|(?<=[0-9]m))"


def _token(example: str, prefixes: str, rest: str, start: str = _START) -> SecretShape:
    any_prefix = "|".join(map(re.escape, prefixes.split()))
    return SecretShape(f"«{example}»", tuple(prefixes.lower().split()), rf"{start}(?P<secret>(?:{any_prefix}){rest})")


TOKENS = (
    _token("ghp_…36", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ dckr_pat_ pypi-Ag", r"[\w-]{20,}"),
    _token("ghs_…36", "ghp_ gho_ ghu_ ghs_ ghr_", r"[A-Za-z0-9]{36,}", start=""),
    _token(
        "glpat-…20",
        "glpat- glrt- glcbt- gldt- glptt- glft- glffct- glimt- glagent- gloas- glsoat- GR1348941 ya29. GOCSPX-",
        r"[\w.-]{16,}",
    ),
    _token("AKIAFAKE0FAKE0FAKE00", "AKIA ASIA ABIA ACCA", r"[A-Z0-9]{16}(?![A-Z0-9])"),
    _token("AIza…35", "AIza", r"[\w-]{35}"),
    _token("xoxb-1-…20", "xoxa- xoxb- xoxc- xoxe- xoxo- xoxp- xoxr- xoxs- xapp-1-", r"[\w-]{10,}"),
    _token("npm_…36", "npm_ hf_ bkua_ api_org_", r"[A-Za-z0-9]{30,}"),
    _token("sk-A…40", "sk-", r"(?=[\w-]{0,40}[A-Z]|[0-9a-f]{32})[\w-]{32,}"),
    _token("sk_test_…24", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", r"[A-Za-z0-9]{16,}"),
    _token(
        "dop_v1_0…63",
        "doo_v1_ dop_v1_ dor_v1_ shpat_ shpca_ shppa_ shpss_ squ_ sqp_ sqa_ sgp_ sntrys_ sntryu_ rubygems_ rdme_ "
        "lin_api_ ntn_ pnu_ glc_ glsa_ pscale_ shippo_ CLOJARS_ fo1_ fm2_ pul- xkeysib- PMAK- NRAK- NRII- HRKU- pplx- "
        "sq0atp- sq0csp- AGE-SECRET-KEY- SG. hvs. hvb. dt0c01. dp.pt. sha256~ ATATT3 AKCp LTAI",
        r"(?=[\w+/.-]{0,60}\d)(?=[\w.-]{0,30}?[A-Za-z0-9]{16})[\w+/.=-]{20,}",
    ),
    SecretShape(
        "«SK0123456789abcdef0123456789abcdef»",
        tuple(f"sk{digit:x}" for digit in range(16)),
        rf"{_START}(?P<secret>SK[0-9a-f]{{32}})\b",
    ),
    _token("dapi0123456789abcdef0123456789abcdef", "dapi", r"[0-9a-f]{32}"),
    SecretShape("«eyJhbGci…12.…24.…43»", ("eyj",), r"(?P<secret>eyJ[\w-]{8,4000}+\.[\w-]{8,}+\.[\w-]*)"),
    SecretShape("«…14.atlasv1.…67»", (".atlasv1.",), r"(?P<secret>[A-Za-z0-9]{14}\.atlasv1\.[\w=-]+)"),
    SecretShape("«abc8Q~…34»", ("q~",), r"(?P<secret>[\w~.]{3}\dQ~[\w~.-]{31,34})"),
    SecretShape(
        "«0123456789abcdef0123456789abcdef-us12»",
        tuple(f"-us{digit}" for digit in range(1, 10)),
        r"(?P<secret>[0-9a-f]{32}-us\d\d?)\b",
    ),
    SecretShape("«123456789:AA…33»", (":aa",), r"(?P<secret>\d{8,10}:AA[\w-]{33})"),
    _token("$2b$12$…53", "$2a$ $2b$ $2y$ $5$ $6$ $y$ $apr1$ $argon2", r"[\w$./=,+]{20,}"),
    # Under any variable, query or header whose name does not call it a hash or an id. 40 digits are a commit.
    SecretShape(
        "MAPS_CLIENT=«0123456789abcdef0123456789abcdef»",
        tuple(f"{mark}{digit:x}" for mark in ("=", '="', "='", ": ") for digit in range(16)),
        r"(?<![A-Z_-])(?=[A-Z?&])(?!(?i:[?&]?[\w-]{0,60}?(?:sha|hash|sum|digest|md5|commit|rev|ref|version|tag|cache|trace"
        r"|(?<!app)id\b)))(?:\b[A-Z][A-Z\d_]{2,60}+(?:=[\"']?|: )|[?&]\w{1,30}+=|X-[\w-]{1,60}+: )"
        r"(?P<secret>(?:0x)?(?:[\da-f]{32}){1,2}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12})(?![\w-])",
    ),
)
"""Known by their own form."""

_NEXT_ARGUMENT = rf"{QUOTE}?(?:\\*,)?[ \t]+{QUOTE}?"
_ARGUMENT = rf"""(?!-)(?P<secret>(?<=["'])[^"'\n\\]{{3,}}+|{BARE}{{3,}}+)"""
_IN_COMMAND = r"""\b(?:[^\n|;&]|&(?!&)){0,200}?[ "']"""
_PASSWORD_OPTIONS = {
    "-p": "login sshpass twine sqlcmd mongo security zip htpasswd",
    "-a": "redis-cli",
    "-k": "nuget openssl",
    "-n": "ssh-keygen",
    "--body": "secret",
    "-w": "ldap",
    "/p": "signtool",
}
"""The commands whose short option takes a password, even one that reads as a word."""


def _is_a_key(value: str) -> bool:
    """Letters of both cases with digits, or a UUID. No path, version or test's name is."""
    mixed = value not in (value.lower(), value.upper()) and is_unlike_prose(value.lower()) and not {*"/("} & {*value}
    return (mixed and not value.lower().startswith("test")) or bool(re.fullmatch(r"[\da-f-]{32,36}", value))


SETTINGS = (
    SecretShape(
        "-----BEGIN RSA PRIVATE KEY-----«\nabc\n»-----END",
        ("private key",),
        r"-----begin [a-z0-9 ]{0,30}private key(?: block)?-----(?P<secret>(?s:.+?))(?=-----end|\Z)",
    ),
    *(
        SecretShape(
            f"{commands.split()[0]} -u bot {option} «hunter» example.com",
            tuple(commands.split()),
            rf"(?<!\.)(?:{'|'.join(commands.split())})\w*{_IN_COMMAND}{option}(?:{_NEXT_ARGUMENT}|=){_ARGUMENT}",
        )
        for option, commands in _PASSWORD_OPTIONS.items()
    ),
    SecretShape(
        "any-tool -w «Hunter2000» example.com",
        tuple(f"{mark}-{letter}{end}" for letter in "pwakts" for mark, end in ("  ", "''", '""')),
        rf"""[ "']-[pwakts]{_NEXT_ARGUMENT}(?P<secret>{BARE}{{8,}}+)""",
        _is_a_key,
    ),
    SecretShape(
        "mysql -u root -p«hunter» shop",
        ("mysql", "mariadb", "sshpass", "7z"),
        rf"(?:mysql(?:dump|admin)?|mariadb|sshpass|\b7za?){_IN_COMMAND}-p{QUOTE}?(?!\d+:){_ARGUMENT}",
    ),
    SecretShape(
        "curl -u bot:«hunter» example.com",
        ("-u", "-auth", "-cred", "http -a"),
        rf"""(?:curl\b[^\n]{{0,500}}?[ "']-u|http -a|--(?:proxy-)?(?:user|auth|cred\w*))(?:{_NEXT_ARGUMENT}|=)?"""
        rf"""[^\s:"']*:(?!\d{{1,6}}\s|\$)(?P<secret>{BARE}{{3,}}+)""",
    ),
    SecretShape(
        "echo «hunter» | docker login --password-stdin",
        ("--password-stdin", "--with-token", "--passphrase-fd", "chpasswd", "sudo -s"),
        rf"echo (?:-n )?{QUOTE}?{_ARGUMENT}{QUOTE}? *\|[^\n|]{{0,200}}"
        r"(?:--(?:password-stdin|with-token|passphrase-fd)|chpasswd|sudo -s)",
    ),
    SecretShape(
        "openssl pkcs12 -passin pass:«hunter»",
        (" pass:", "add-mask", "identified by", " password ", "--from-literal", "-securestring", "/user:"),
        rf"(?:-pass\w* pass:|add-mask(?:::|\])|identified by {QUOTE}|machine \S+\s+login \S+ password "
        rf"|convertto-securestring (?:-string )?{QUOTE}|net use {_IN_COMMAND}/user:\S+ (?!/)"
        rf"|secret {_IN_COMMAND}--from-literal[= ][\w.-]+={QUOTE}?){_ARGUMENT}",
    ),
    SecretShape(
        "auth=('bot', '«hunter»')",
        ("auth(", "auth=(", "login(", "credential"),
        rf"(?:auth=?|login|credentials?)\({QUOTE}[^\n,]{{1,100}}, *{QUOTE}{_ARGUMENT}",
    ),
    SecretShape(
        "Authorization: Basic «Ym90Omh1bnRlcg==»",
        ("authorization",),
        rf"authorization{QUOTE}?\]?\s*\\*[:=,]>?\s*\[?b?{QUOTE}?"
        r"(?:(?:basic|bearer|token|apikey|bot|negotiate|ntlm)(?: +|%20)|(?:[a-z-]{2,20} )?(?=\S{0,64}\d))"
        r"(?P<secret>(?:[\w.~-]|\\*[+/=]){8,})",
    ),
    SecretShape(
        "Bearer «hunter2000hunter2000»", ("bearer",), r"bearer(?: |%20)(?=[\w.~+/-]{0,64}\d)(?P<secret>[\w.~+/=-]{16,})"
    ),
    SecretShape(
        "MNEMONIC=«one two six ten one two six ten one two six ten»",
        ("mnemonic", "phrase"),
        rf"(?:mnemonic|phrase){QUOTE}? ?[=:] ?{QUOTE}?(?P<secret>[a-z]{{3,8}}+(?: [a-z]{{3,8}}+){{11,23}})",
    ),
    SecretShape(
        "Set-Cookie: «sid=hunter; Path=/»",
        ("cookie",),
        rf"""cookie{QUOTE}?[:,=] *\[?{QUOTE}?(?P<secret>[\w.-]{{1,100}}=[^\n"'\\]+)""",
    ),
    SecretShape(
        "postgres://«app:hun/t@r»@db:5432/shop",
        ("@",),
        r""":(?<!file:)\\*/\\*/(?!git@)(?P<secret>[^\s/@:\[]{0,200}+:(?![\d\\]*+/)[^\s"'<>]{1,512}?(?<!/)|[^\s/@]{1,512}?)"""
        r"""\\*+@(?![^\s/"'<>]{0,200}@)""",
    ),
    SecretShape("smbclient -U bot%«hunter» //files", ("smb", "rpcclient"), rf" -u ?[\w\\/.-]+%{_ARGUMENT}"),
    SecretShape("app:«hunter»@tcp(db:3306)/shop", ("@tcp(",), r"\w:(?P<secret>[^\s:]{1,200})@tcp\("),
    SecretShape(
        "sqlplus app/«hunter»@db",
        ("thin:", "sqlplus"),
        r"(?:thin:|sqlplus (?:-\w+ )*)\w+/(?P<secret>[^\s:]{1,200})@",
    ),
    SecretShape("as bot:«Hunter2000»@db", ("@",), r"""[ "'=]\w{1,40}+[:/](?P<secret>[^\s:/@]{8,99})@\w""", _is_a_key),
    SecretShape(
        "https://example.com/log?sv=1&sig=«abc%2Fdef»&x=1",
        tuple(
            name + mark for name in ("sig", "signature", "credential", "key", "keyid", "jwt", "code") for mark in "=\\"
        ),
        r"[?&;](?:[\w-]{0,20}(?:signature|credential|keyid)|sig|key|jwt|code(?==[\w%/-]{16}))\\*="
        r"""(?P<secret>(?:[^\s&"'<>\\]|\\++(?![&"']))+)""",
    ),
    SecretShape(
        "https://hooks.slack.com/services/«T0/B0/hunter»",
        ("hooks", "webhook"),
        r"(?:https://[\w.-]{1,100}+/(?:web)?hooks?(?=/[\w-]{20})|hooks\.slack\.com\\*/[a-z]+|discord(?:app)?\.com\\*/api\\*/webhooks|webhook\.office\.com)\\*/"
        r"(?P<secret>(?:[\w@-]|\\*/)+)",
    ),
    # What precedes the host of a URL is no address.
    SecretShape(
        "by «dev@example.com»",
        ("@",),
        r"""/\\*/[^\s"'<>]{1,512}@|(?<![\w.%+/-])(?!git@)"""
        r"(?P<secret>[\w.%+-]{1,64}+\\*@(?!\d+x\.)(?:[a-z0-9-]{1,63}+\.){1,8}[a-z]{2,24})\b(?![(@-]|\.\w)",
    ),
)
"""Known by what stands around them. These patterns run on a lower-case copy of the text, in which an escaped mark,
such as `&quot;` or `%3D`, is the plain mark with backslashes before it."""
