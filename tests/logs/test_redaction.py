"""Secrets are masked in every shape, and the text of errors is not."""

import json
import random
import re
import string
from html import escape
from urllib.parse import quote

import pytest

from failsig.logs import redact
from failsig.logs.secrets import SETTINGS, TOKENS, secret_variables
from failsig.settings import Patterns

SHAPES = {shape.example: shape for shape in (*TOKENS, *SETTINGS)}
PASSWORD = "Fake7Pw12345"
# Its letters have no randomness, so that only a prefix or a name can give it away.
TOKEN = "ghp_" + "fake0" * 8


def filled(example):
    return re.sub(r"…(\d+)", lambda size: ("fake0" * 20)[: int(size[1])], example)


def plain(example):
    return re.sub("[«»]", "", filled(example))


@pytest.mark.parametrize("example", SHAPES)
def test_each_pattern_masks_its_example_and_no_more(example):
    shape, text = SHAPES[example], plain(example)
    assert re.search(shape.pattern, text if shape in TOKENS else text.lower())
    masked = re.sub("(?s)«.*»", "***", example)
    assert redact(text) == masked
    assert redact(f"é\n{text}\n") == f"é\n{masked}\n"
    assert redact(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "password=§",
        "export API_TOKEN='§'",
        "token      = '§'",
        "secret := `§`",
        '{:password=>"§"}',
        "{'client_secret': b'§'}",
        'config["password"] = "§"',
        "password:\t§ user: bot",
        "password: |\n  §\nnext: 1",
        "- name: DB_PASSWORD\n  value: §",
        '{"name": "DB_PASSWORD", "value": "§"}',
        "Server=db;Uid=sa;Pwd=§;Encrypt=true",
        "-Dspring.datasource.password=§ -Dother=1",
        "-Dsonar.login=§",
        "//registry.example.com/:_authToken=§",
        '{"auths": {"example.com": {"auth": "§"}}}',
        "machine example.com login bot password §",
        "aws configure set aws_secret_access_key §",
        "assert token == '§'",
        'setPassword("§")',
        "the password is §.",
        "SECRET_KEY_BASE=§",
        "API_TOKEN_STAGING: §",
        "PRIVATE-TOKEN: §",
        "('X-Api-Key', '§')",
        "('Authorization', 'Basic §')",
        "Authorization:[Bearer §]",
        "Cookie: a=1; sid=§",
        "<Password><![CDATA[§]]></Password>",
        "keytool -storepass § -list",
        '--api-key "open §"',
        '["mysql", "-uroot", "-p§"]',
        "['docker', 'login', '-p', '§']",
        "['curl', '-u', 'bot:§']",
        "sshpass -p § ssh bot",
        "signtool sign /f app.pfx /p § app.exe",
        "CREATE USER bot IDENTIFIED BY '§'",
        "::add-mask::§",
        "https://§@example.com/a.git",
        "redis://:§@cache:6379",
        "amqp://bot:a#b?§@queue",
        "jdbc:postgresql://db/shop?user=bot&password=§&ssl=1",
        "jdbc:oracle:thin:bot/§@db:1521",
        "password=ab&§",
        "gpg-tool unlock -P § ring",
        "ldapmodify -w §",
        "vault login §abcd",
        "sqlplus app/§@db:1521/shop",
        "Incorrect API key provided: §abcd",
        "User(name=bot, pw=§)",
        "password = “§”",
        "password\xa0=\xa0§",
        '\x1b[34m"password"\x1b[0m: \x1b[32m"§"\x1b[0m',
        '"password": "a\\"§"',
    ],
)
def test_a_password_is_found_by_what_stands_around_it(text):
    assert PASSWORD not in redact(f"Error: bad {text}".replace("§", PASSWORD))


@pytest.mark.parametrize(
    "wrap",
    [
        repr,
        json.dumps,
        lambda text: json.dumps(json.dumps(text)),
        lambda text: json.dumps(text).replace("/", "\\/").replace("=", "\\u003d"),
        lambda text: repr(text.encode()),
        escape,
        lambda text: quote(text, safe=" "),
        lambda text: quote(quote(text, safe=" "), safe=" "),
    ],
    ids=["repr", "JSON", "JSON twice", "Gson", "bytes", "HTML", "URL", "URL twice"],
)
@pytest.mark.parametrize(
    "text",
    [
        f"ok\n{TOKEN}",
        f"a={TOKEN}",
        f"glued{TOKEN}",
        f'{{"token":"{PASSWORD}"}}',
        f"a?password={PASSWORD}&b=1",
        f"https://bot:{PASSWORD}@example.com/a",
        f"<secret>{PASSWORD}</secret>",
        f"['--password', '{PASSWORD}']",
    ],
)
def test_no_escaping_hides_a_secret(text, wrap):
    assert "fake" not in redact(wrap(text)).lower()


@pytest.mark.parametrize(("size", "marks", "share"), [(24, "", 0.6), (32, "", 0.8), (40, "+/", 0.85), (64, "-_", 0.95)])
def test_most_random_keys_need_neither_prefix_nor_name(size, marks, share):
    choices = random.Random(1).choices
    keys = ["".join(choices(string.ascii_letters + string.digits + marks, k=size)) for _ in range(500)]
    assert sum(redact(f"got {key}.") == "got ***." for key in keys) >= share * len(keys)


@pytest.mark.parametrize(
    "text",
    [
        "SyntaxError: unexpected token: identifier",
        "SyntaxError: Unexpected token: 'export'",
        "KeyError: 'password'",
        "missing fields: ['password', 'username']",
        'password authentication failed for user "postgres"',
        "invalid password: too short",
        "cannot read token /var/run/secrets/k8s/token",
        "org.acme.Token@5f2108b5 is not equal",
        "at org.acme.auth.Token.parse(Token2Parser.java:41)",
        "    --- PASS: TestLinks/v4l2 (0.00s)",
        "tests=3 pass=120 fail=1",
        "FAILED tests/test_auth.py::test_token_v2_refresh - assert 401 == 200",
        "org.apache.hadoop:hadoop-auth:jar:3.2.0 already exists",
        "Unpacking libsecret-common (0.16-0ubuntu1)",
        "PWD=/home/ci2/work",
        "git@example.com:acme/app.git",
        "ssh://git@example.com/acme/app.git",
        "k8s.io/api@v0.23.4: not found",
        "http://localhost:5173/@vite/client",
        "file://C:/app/node_modules/@acme/a@1.js",
        "docker run -p 5432:5432 postgres",
        "mkdir -p build2/output",
        "commit 9f2c1e7a9f2c1e7a9f2c1e7a9f2c1e7a9f2c1e7a",
        "Tests/IDETestRunSession-BE0749A1-1269-43DB-84B8-10FA3C5D7E91",
        "TestS3MultipartUploadV2WithSseKmsAndObjectLock",
        "lib/stm-2.5.0.0-JvK56iUxwH9DqXJQv4uXlZ/Control/Concurrent/STM.hi",
        "_ZN2at6native12_GLOBAL__N_127upsample_bilinear2d_kernelERKNS_6TensorE",
        "ValidationError: {'password': 'This field is required.'}",
        """errors: {"token": ["can't be blank"], "secret": "Required"}""",
        "FAILED test_reset_password: AssertionError",
        "token = response.token",
        "connect(password=None, token_count=1200, secret_name='billing')",
        "mysqld: Access denied for user 'app' (using password: YES)",
        "tokenizer=bert-base2 compass=north1234",
        "> Task :auth:token:compileJava FAILED",
        "Cache not found for key: Linux-pip-9f2c1e7a9f2c1e7a9f2c1e7a",
        "pytest -k TestV2Upload -p no:cacheprovider",
        "docker run --user 1000:1000 app",
        "task-Build-And-Publish-All-The-Images-For-Linux",
    ],
)
def test_errors_are_left_alone(text):
    assert redact(text) == text


def test_a_urls_host_stays():
    assert redact("https://bot:hunter@example.com/@acme/a") == "https://***@example.com/@acme/a"


def test_the_users_own_masks():
    assert redact("order A-17 failed", Patterns(mask=(r"A-\d+", "x*"))) == "order *** failed"


@pytest.mark.parametrize(
    "text",
    [
        "[('SMTP_PASSWORD', '§'), ('TZ', 'UTC')]",
        "map[host:db password:§ user:app]",
        "{Host:db ClientSecret:§ Port:5432}",
        "{user: app, password: §, port: 5432}",
        "{'API_TOKEN_EU': '§'}",
        "Login(user='ci', pw='§')",
        'Config { api_key: Some("§") }',
        '#<User password: "§">',
        "[password] => §",
        "<apiToken>§</apiToken>",
        "<name>db.password</name><value>§</value>",
        '<add key="Password" value="§"/>',
        "['helm', '--repo-password', '§']",
        "deploy --token § --wait",
        "DB_PASSWORD=§ ./run",
        "  password: §",
        "password = §",
        '"token": "open §"',
        "http --auth ci:§ example.com",
        '{"key":"PASSWORD","value":"§"}',
        "password: str = '§'",
        "password:\n  §",
        "db_password_prod=§",
        "password2=§",
        "PASSCODE+=§",
        "token＝§",
        '{"db_pass": "§"}',
        'Using password "§" for db',
        "machine example.com login ci password §",
        "kubectl create secret generic db --from-literal=root=§",
    ],
)
def test_even_a_plain_word_is_masked_where_it_is_the_value_of_a_secrets_name(text):
    masked = redact(text.replace("§", "swordfish"))
    assert masked in (text.replace("§", "***"), text.replace("open §", "***"))


def test_the_values_of_secret_variables_need_no_name_beside_them(monkeypatch):
    variables = {
        "DEPLOY_TOKEN": "lazy orchard/pencil",
        "DB_PASSWORD": "postgres",
        "TOKEN_FILE": "a/b.token",
        "A": "b2b2b2",
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    secret_variables.cache_clear()
    masked = redact("é lazy orchard/pencil lazy%20orchard%2Fpencil postgres a/b.token b2b2b2")
    secret_variables.cache_clear()
    assert masked == "é *** *** postgres a/b.token b2b2b2"


@pytest.mark.parametrize(
    "text",
    [
        "| password | § |",
        "token -> §",
        "token [§] refused",
        "password for user ci: §",
        "setenv SECRET_KEY §",
        "salt=§§",
    ],
)
def test_a_value_that_is_no_word_is_masked_across_any_separator(text):
    assert redact(text.replace("§", PASSWORD)) == text.replace("§§", "§").replace("§", "***")


@pytest.mark.parametrize("text", ["mvn -Dsession_id=§", "deploy --credentials § now", "curl -u bot:20240917 host"])
def test_an_option_is_masked_however_its_name_is_joined_to_it(text):
    masked = redact(text.replace("§", PASSWORD))
    assert masked == text.replace("§", "***").replace("20240917", "***")


def test_the_name_of_a_missing_secret_stays():
    assert redact(text := 'secrets "tls-cert2" not found') == text


@pytest.mark.parametrize(
    "example",
    [
        "pin=«4821»",
        "pkcs11-tool --pin «648219» --sign",
        '"cvv": "«737»"',
        "PASSWORD=«1234»",
        "MFA_CODE=«492817»",
        "LICENSE=«02mv4uu43bk5hgyy»",
        "slmgr /ipk «FA7KE-FAKE0-C97JM-9MPGT-3V66T»",
        "rootpw=«swordfish»",
        "DB_PASS: «swordfish»",
        "NEXUS_CREDS=«ci:swordfish»",
        "DB_PASSWORD=«correct horse staple»\nTZ=UTC",
        "+ export 'DB_PASSWORD=«correct horse»'",
        "Server=db;Password=«sword fish»;",
        "DB_PASSWORD=«swordfish» ./run tests",
        "'passphrase: «hunter2000 rejected by server»'",
        "BASIC_AUTH_PROD=«ci:swordfish»",
        'mongosh "mongodb://db/shop?tls=true&w=1" -u bot -p «swordfish»',
        "https://example.com/a?appid=«0123456789abcdef0123456789abcdef»",
        "https://example.com/run?code=«fake77orchardpencil==»&a=1",
        "https://chat.example.com/hooks/«fake77orchardpencil3k2j1h»",
        "Authorization: SSWS «00fake77orchard»",
        "echo «ci:swordfish» | chpasswd",
        'ConvertTo-SecureString "«swordfish»" -AsPlainText',
    ],
)
def test_codes_licence_keys_and_phrases_are_masked_whole(example):
    assert redact(plain(example)) == re.sub("«.*»", "***", example)


@pytest.mark.parametrize(
    "text",
    [
        "pin=13 spin=4821 pin_count=1200",
        "pin: numpy==1.26.4",
        "LICENSE=AGPLv3orLater",
        "PASSWORD: value is missing",
        "GOOGLE_CREDENTIALS=/etc/ci/account.json",
        "PYTHON_MD5=0123456789abcdef0123456789abcdef",
        "X-Request-Id: 0123456789abcdef0123456789abcdef",
        "BASE=0123456789abcdef0123456789abcdef01234567",
        "TEST-2024-0101-0042",
        "https://example.com/a?code=404",
        "unzip a.zip && mkdir -p build",
    ],
)
def test_what_only_looks_like_those_stays(text):
    assert redact(text) == text
