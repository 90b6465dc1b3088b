"""The shapes that secrets have in logs. Each has an example, which a test runs."""

import re
from collections.abc import Callable
from typing import NamedTuple


class SecretShape(NamedTuple):
    example: str
    """The secret is between « and ». `…20` stands for that many random letters and digits."""
    hints: tuple[str, ...]
    """The pattern runs only on text that holds one of these, in any case."""
    pattern: str
    """Its group `secret` is masked."""
    accepts: Callable[[str], bool] = bool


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
)
"""Known by their own form."""

_KEYS = ("api", "access", "private", "account", "auth", "signing", "encryption", "license", "master")
_PASSWORDS = ("password", "passwd", "passphrase", "secret")
_NAMES = (
    *_PASSWORDS,
    *(f"{kind}{joint}key" for kind in _KEYS for joint in ("", "_", "-")),
    *("token", "storepass", "keypass", "dbpass", "sshpass", "_pass", "-pass", ".pass", ";pwd", "_pwd", "_auth"),
)
_VAGUE_NAMES = ("credential", "creds", "sonar.login", "sessionid", "session_id", "_pat", "pass", "pwd", "auth")
_NAME = rf"(?:{'|'.join(map(re.escape, _NAMES))})(?:[_-]?key(?:_base)?)?"
_QUOTE = r"""(?:\\*+["'`])"""
_ASSIGNED = rf"{_QUOTE}?\]?[ \t]*+\\*(?:=>|[:?]?=(?!=)|:(?!:))[ \t]*+"
_NEXT_ARGUMENT = rf"{_QUOTE}?(?:\\*,)?[ \t]+{_QUOTE}?"
# It runs through a separator unless another setting or a space follows that.
_BARE = r"""(?:[^\s"'`&,;\\]|\\++(?!["'`&,;]|[nr]\b)|\\*+[&,;](?![\w .\\-]{0,40}=|[\s"'\\]|$))"""
_BARE_VALUE = rf"(?P<secret>{_BARE}{{3,}}+)"
_ARGUMENT = rf"""(?!-)(?P<secret>(?<=["'])[^"'\n\\]{{3,}}+|{_BARE}{{3,}}+)"""
_QUOTED_VALUE = rf"""[bru]?(?P<quote>{_QUOTE})(?P<secret>(?:\\++["'](?![\s,;:)}}\]]|$)|(?!(?P=quote)).){{3,2000}}+)"""
_IN_COMMAND = r"""\b[^\n|;]{0,200}?[ "']"""

# A path, an address, a version, a call, an object or a file.
_PLAIN = re.compile(
    r"[/.$<(\[{@]|\w+://|[a-z]:\\|\w*:?\d+\.\d|[\w.$:]+[(<]|[\w.$]+@[0-9a-f]{6,8}\b|[\w./-]+\.[a-z]{1,4}(?::\d+)*\W*$"
)
_UNLIKE_A_WORD = re.compile(r"[a-z]\d|\d[a-z]|[a-z][!@#$%^*+][a-z]")


def _is_unlike_prose(text: str) -> bool:
    return bool(_UNLIKE_A_WORD.search(text)) and not _PLAIN.match(text)


SETTINGS = (
    SecretShape(
        "-----BEGIN RSA PRIVATE KEY-----«\nabc\n»-----END",
        ("private key",),
        r"-----begin [a-z0-9 ]{0,30}private key(?: block)?-----(?P<secret>(?s:.+?))(?=-----end|\Z)",
    ),
    SecretShape("DB_PASSWORD=«hunter» ./run", _NAMES, rf"{_NAME}\\*=(?![=>]){_BARE_VALUE}"),
    # A quoted token after a bare colon is what a parser did not expect.
    SecretShape(r"{\"token\": \"«open sesame»\"}", _NAMES, rf"{_NAME}(?!(?<= token):){_ASSIGNED}{_QUOTED_VALUE}"),
    SecretShape(
        "  password: «hunter»",
        _PASSWORDS,
        rf"""(?m)^[ \t-]*+[\w.-]{{0,40}}(?:{"|".join(_PASSWORDS)}) *[:=] +(?P<secret>[^\s"']\S{{2,}}(?<![({{]))$""",
    ),
    SecretShape(
        "login with token «hunter2000» failed",
        (*_NAMES, *_VAGUE_NAMES[:5], *(name + mark for name in _VAGUE_NAMES[5:] for mark in "=:\"'\\")),
        rf"(?:{_NAME}(?:_(?!file|path|dir|name|ur[li]|id|ref)\w{{1,20}}(?= *[:=]))?"
        r"|cred(?:ential)?s?|sonar\.login|session_?id|(?:_pat|(?<!--- )\bpass|\bpwd|\bauth)(?! ))"
        rf"{_QUOTE}?\]?(?:[ \t]*+\\*(?:=>|[:=]=?|[,(])(?: *[|>]-?\n *)?[ \t]*+|[ \t]++(?:is |was )?)"
        rf"(?:[bru]?{_QUOTE})?(?P<secret>{_BARE}{{8,}}+)",
        _is_unlike_prose,
    ),
    SecretShape(
        "MAPS_KEY=«0a1b2c3d4e5f6a7b8c9d»",
        ("_key", "-key"),
        rf"[_-]key(?<!cache.key)(?<!primary.key)(?<!public.key){_ASSIGNED}{_QUOTE}?(?P<secret>[a-z0-9+/=_-]{{16,}}+)",
        _is_unlike_prose,
    ),
    SecretShape(
        "<password>«open sesame»</password>",
        _NAMES,
        rf"{_NAME}\\*>(?:<!\[cdata\[)?(?P<secret>[^<>\n]{{3,2000}}?)(?:\]\]>)?\\*<\\*/",
    ),
    SecretShape(
        '<add key="Password" value="«hunter»"/>',
        _NAMES,
        rf"{_NAME}{_QUOTE}?,?\s+{_QUOTE}?value{_ASSIGNED}{_QUOTE}?{_ARGUMENT}",
    ),
    SecretShape(
        "['docker', 'login', '--password', '«hunter»']",
        _NAMES,
        rf"""-(?<![^\s"'\[]-)-?[\w-]{{0,30}}?(?:{_NAME}|pass){_NEXT_ARGUMENT}{_ARGUMENT}""",
    ),
    SecretShape(
        "docker login -u bot -p «hunter» example.com",
        ("login", "sshpass", "twine", "sqlcmd", "mongo"),
        rf"(?:login|sshpass|twine|sqlcmd|mongo(?:sh|dump|restore)?){_IN_COMMAND}-p(?:{_NEXT_ARGUMENT}|=){_ARGUMENT}",
    ),
    SecretShape(
        "mysql -u root -p«hunter» shop",
        ("mysql", "mariadb", "sshpass"),
        rf"(?:mysql(?:dump|admin)?|mariadb|sshpass){_IN_COMMAND}-p{_QUOTE}?(?!\d+:){_ARGUMENT}",
    ),
    SecretShape(
        "redis-cli -a «hunter» ping",
        ("redis-cli", "nuget", "signtool"),
        rf"(?:redis-cli{_IN_COMMAND}-a|nuget{_IN_COMMAND}-k|signtool{_IN_COMMAND}/p){_NEXT_ARGUMENT}{_ARGUMENT}",
    ),
    SecretShape(
        "curl -u bot:«hunter» example.com",
        ("curl",),
        rf"""curl\b[^\n]{{0,500}}?[ "'](?:-u|--(?:proxy-)?user)(?:{_NEXT_ARGUMENT}|=)?[^\s:"']*:{_BARE_VALUE}""",
    ),
    SecretShape(
        "echo «hunter» | docker login --password-stdin",
        ("--password-stdin", "--with-token"),
        rf"echo (?:-n )?{_QUOTE}?{_ARGUMENT}{_QUOTE}? *\|[^\n|]{{0,200}}--(?:password-stdin|with-token)",
    ),
    SecretShape(
        "openssl pkcs12 -passin pass:«hunter»",
        (" pass:", "add-mask", "identified by", " password '"),
        rf"(?:-pass\w* pass:|add-mask(?:::|\])|identified by {_QUOTE}|(?:with|encrypted) password '){_ARGUMENT}",
    ),
    SecretShape("auth=('bot', '«hunter»')", ("auth(", "auth=("), rf"auth=?\({_QUOTE}[^\n,]{{1,100}}, *{_QUOTED_VALUE}"),
    SecretShape(
        "Authorization: Basic «Ym90Omh1bnRlcg==»",
        ("authorization",),
        rf"authorization{_QUOTE}?\]?\s*\\*[:=,]>?\s*\[?b?{_QUOTE}?"
        r"(?:(?:basic|bearer|token|apikey|bot|negotiate|ntlm)(?: +|%20)|(?=\S{0,64}\d))"
        r"(?P<secret>(?:[\w.~-]|\\*[+/=]){8,})",
    ),
    SecretShape(
        "Bearer «hunter2000hunter2000»", ("bearer",), r"bearer(?: |%20)(?=[\w.~+/-]{0,64}\d)(?P<secret>[\w.~+/=-]{16,})"
    ),
    SecretShape(
        "Set-Cookie: «sid=hunter; Path=/»",
        ("cookie",),
        rf"""cookie{_QUOTE}?[:,=] *\[?{_QUOTE}?(?P<secret>[\w.-]{{1,100}}=[^\n"'\\]+)""",
    ),
    SecretShape(
        "postgres://«app:hun/t@r»@db:5432/shop",
        ("@",),
        r""":(?<!file:)\\*/\\*/(?!git@)(?P<secret>[^\s/@:\[]{0,200}+:(?![\d\\]*+/)[^\s"'<>]{1,512}?(?<!/)|[^\s/@]{1,512}?)"""
        r"""\\*+@(?![^\s/"'<>]{0,200}@)""",
    ),
    SecretShape(
        "app:«hunter»@tcp(db:3306)/shop",
        ("@tcp(", "thin:"),
        r"(?:\w:(?=\S{1,200}@tcp\()|thin:\w+/)(?P<secret>[^\s:]{1,200})@",
    ),
    SecretShape(
        "https://example.com/log?sv=1&sig=«abc%2Fdef»&x=1",
        tuple(name + mark for name in ("sig", "signature", "credential", "key", "keyid", "jwt") for mark in "=\\"),
        r"[?&;](?:[\w-]{0,20}(?:signature|credential|keyid)|sig|key|jwt)\\*="
        r"""(?P<secret>(?:[^\s&"'<>\\]|\\++(?![&"']))+)""",
    ),
    SecretShape(
        "https://hooks.slack.com/services/«T0/B0/hunter»",
        ("hooks.slack", "webhook"),
        r"(?:hooks\.slack\.com\\*/[a-z]+|discord(?:app)?\.com\\*/api\\*/webhooks|webhook\.office\.com)\\*/"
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
