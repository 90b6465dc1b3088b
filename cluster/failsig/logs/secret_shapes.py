"""The shapes that secrets have in logs. Each has an example, which a test runs."""

import re
from collections.abc import Callable
from typing import NamedTuple

from failsig.logs.secret_names import BARE, QUOTE, is_unlike_prose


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
)
"""Known by their own form."""

_NEXT_ARGUMENT = rf"{QUOTE}?(?:\\*,)?[ \t]+{QUOTE}?"
_ARGUMENT = rf"""(?!-)(?P<secret>(?<=["'])[^"'\n\\]{{3,}}+|{BARE}{{3,}}+)"""
_IN_COMMAND = r"""\b[^\n|;]{0,200}?[ "']"""
_PASSWORD_OPTIONS = {
    "-p": "login sshpass twine sqlcmd mongo security unzip htpasswd",
    "-a": "redis-cli",
    "-k": "nuget",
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
            rf"(?:{'|'.join(commands.split())})\w*{_IN_COMMAND}{option}(?:{_NEXT_ARGUMENT}|=){_ARGUMENT}",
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
        ("mysql", "mariadb", "sshpass"),
        rf"(?:mysql(?:dump|admin)?|mariadb|sshpass){_IN_COMMAND}-p{QUOTE}?(?!\d+:){_ARGUMENT}",
    ),
    SecretShape(
        "curl -u bot:«hunter» example.com",
        ("-u", "-auth", "-cred", "http -a"),
        rf"""(?:curl\b[^\n]{{0,500}}?[ "']-u|http -a|--(?:proxy-)?(?:user|auth|cred\w*))(?:{_NEXT_ARGUMENT}|=)?"""
        rf"""[^\s:"']*:(?!\d+\s|\$)(?P<secret>{BARE}{{3,}}+)""",
    ),
    SecretShape(
        "echo «hunter» | docker login --password-stdin",
        ("--password-stdin", "--with-token"),
        rf"echo (?:-n )?{QUOTE}?{_ARGUMENT}{QUOTE}? *\|[^\n|]{{0,200}}--(?:password-stdin|with-token)",
    ),
    SecretShape(
        "openssl pkcs12 -passin pass:«hunter»",
        (" pass:", "add-mask", "identified by", " password ", "--from-literal"),
        rf"(?:-pass\w* pass:|add-mask(?:::|\])|identified by {QUOTE}|machine \S+\s+login \S+ password "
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
        r"(?:(?:basic|bearer|token|apikey|bot|negotiate|ntlm)(?: +|%20)|(?=\S{0,64}\d))"
        r"(?P<secret>(?:[\w.~-]|\\*[+/=]){8,})",
    ),
    SecretShape(
        "Bearer «hunter2000hunter2000»", ("bearer",), r"bearer(?: |%20)(?=[\w.~+/-]{0,64}\d)(?P<secret>[\w.~+/=-]{16,})"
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
