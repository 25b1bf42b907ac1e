"""A Secret's value, or a part of one, that is copied elsewhere stays out of reports and files."""

import base64
import binascii
import gzip
import hashlib
import hmac
import io
import json
import random
import re
import string
import zipfile
from types import SimpleNamespace
from unittest import mock
from urllib.parse import quote

import pytest

from kubectl_rollsafe.commands.rehearse import saving
from kubectl_rollsafe.files import manifests
from kubectl_rollsafe.kube import objects, secrets
from kubectl_rollsafe.kube.secretfilter import HIDDEN, SecretFilter
from kubectl_rollsafe.operators import records, secretcopies
from tests.support import builders, cli

SHAPES = {
    "whole": "{}",
    "with a line break": "{}\n",
    "URL": "postgres://app:{}@db/app",
    "DSN": "host=db user=app password={} sslmode=require",
    "MySQL": "app:{}@tcp(db:3306)/app",
    "ADO": "Server=db;Pwd={};Encrypt=true",
    "JSON": '{{"db": {{"user": "app", "other": "{}"}}}}',
    "YAML": "db:\n  user: app\n  password: '{}'  # rotated yearly\n",
    "YAML list": "logins:\n- {}\n- none\n",
    "INI": "[client]\nuser = app\npassword = {}\n",
    "properties": "db.user=app\ndb.password {}\n",
    "XML": "<db><password>{}</password></db>",
    "pgpass": "db:5432:app:app:{}",
}
PEM = "-----BEGIN EC PRIVATE KEY-----\n{}\n-----END EC PRIVATE KEY-----\n"
FORMS = ("table", "wide", "json", "yaml", "markdown", "diff", "patch")


def encoded(text):
    return base64.b64encode(text.encode() if isinstance(text, str) else text).decode()


def canary(seed, length=20):
    rng = random.Random(f"{seed} {length}")
    return "".join(rng.choices(string.ascii_letters, k=length - 3)) + "4x7"


def unpacked(text, depth=4):
    """The text, and all that base64, gzip and zip give of its words."""
    found = [text]
    for word in set(re.findall(r"[A-Za-z0-9+/]{12,}={,2}", text)) if depth else ():
        try:
            data = base64.b64decode(word)
        except binascii.Error:
            continue
        if data.startswith(b"\x1f\x8b"):
            data = gzip.decompress(data)
        elif data.startswith(b"PK\x03\x04"):
            data = zipfile.ZipFile(io.BytesIO(data)).read("original")
        found.append(unpacked(data.decode(errors="replace"), depth - 1))
    return "\n".join(found)


def copies(value):
    """A workload, a ConfigMap and a custom resource, with the value in every sort of place."""
    container = {
        "args": [value, f"--password={value}", f"--url=redis://:{value}@r"],
        "env": [{"name": "A", "value": value}, {"name": "B", "value": f"Bearer {value}"}],
    }
    file = f"license:\n  key: {value}\ndb:\n  userName: {value}\n  pool: 4\n"
    config = builders.config_map({"key": value, "name": value, "app.yaml": file}, "copy")
    config["binaryData"] = {"blob": encoded(b"\xff " + value.encode())}
    custom = builders.custom({"key": value, "userName": value, "hosts": [{"name": value}]})
    noted = builders.annotated(builders.workload(container=container), {"note": f"was {value}"})
    return [noted, config, custom]


def snapshot_of(tmp_path, *live, name="snapshot.json"):
    source = cli.save(tmp_path / "live.json", *live)
    done = cli.run("snapshot", "--live", source, "--to", tmp_path / name)
    assert done.returncode == 0, done.stderr
    return tmp_path / name


def previewed(live, tmp_path, *desired):
    return cli.answer("preview", "--live", live, "-f", cli.save(tmp_path / "new.json", *desired))


@pytest.mark.parametrize("length", [9, 20])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_copy_is_printed_or_saved(tmp_path, shape, length):
    old, new = canary(shape, length), canary(f"new {shape}", length)
    secret = builders.secret({"v": SHAPES[shape].format(old), "w": SHAPES[shape].format(new)})
    live = [builders.applied(each) for each in (secret, *copies(old))]
    zipped = records.encode(json.dumps(copies(old)[0]))
    live[1] = builders.annotated(live[1], {"example.com/last-applied": zipped})
    saved = snapshot_of(tmp_path, *live)
    flags = ("--live", tmp_path / "live.json", "-f", cli.save(tmp_path / "new.json", *copies(new)))

    said = {form: cli.run("preview", *flags, "-o", form) for form in FORMS}
    texts = {form: done.stdout + done.stderr for form, done in said.items()}
    texts["inspect"] = cli.run("inspect", *flags[:2], "-o", "wide").stdout
    texts["snapshot"] = saved.read_text()
    texts["log"] = "".join(SecretFilter(secrets.values_in(live)).log([f"failed: pw={old}!"]))

    assert [name for name, text in texts.items() if re.search(f"{old}|{new}", unpacked(text))] == []
    assert {done.returncode for done in said.values()} == {1}
    assert "+  key: (hidden, changed)" in texts["diff"]
    assert "pool: 4" in texts["snapshot"]


@pytest.mark.parametrize("value", [canary(1), canary(1, 9), f'{canary(1)} "&" <é>\n{canary(2)}'])
def test_a_snapshot_gives_the_verdicts_of_the_objects_themselves(tmp_path, value):
    secret = builders.secret({"password": value})
    saved = snapshot_of(tmp_path, *map(builders.applied, (secret, *copies(value))))
    workload, config, custom = copies(value)
    scaled = builders.patched(workload, spec={"replicas": 3})
    longer = builders.patched(config, data={"app.yaml": "a: 1\n" + config["data"]["app.yaml"]})
    shifted = objects.clone(workload)
    shifted["spec"]["template"]["spec"]["containers"][0]["args"].insert(0, "-v")

    def verdicts(live, desired):
        found = previewed(live, tmp_path, *desired)
        return found.code, [(i["name"], i["outcome"], cli.causes(i)) for i in found.items]

    for desired in (workload, config, custom), (scaled, longer), [shifted], copies(canary(3))[:1]:
        assert verdicts(saved, desired) == verdicts(tmp_path / "live.json", desired)
    assert set(previewed(saved, tmp_path, workload, config, custom).outcomes.values()) == {"none"}
    assert previewed(saved, tmp_path, copies(canary(3))[0]).item("dep")["outcome"] == "restart"


def test_verify_compares_withheld_copies(tmp_path):
    def state(value, version):
        made = (builders.secret({"password": value}), *copies(value)[:2])
        stored = (builders.applied(builders.patched(o, spec={"replicas": 0})) for o in made[1:2])
        marks = {"resourceVersion": version}
        return [
            builders.patched(obj, metadata=marks | {"uid": obj["kind"]})
            for obj in (builders.applied(made[0]), *stored, builders.applied(made[2]))
        ]

    before = snapshot_of(tmp_path, *state(canary(1), "1"), name="before.json")

    def outcomes(live):
        return cli.answer("verify", before, "--live", live).outcomes

    same, other = state(canary(1), "1"), state(canary(2), "2")
    assert set(outcomes(cli.save(tmp_path / "a.json", *same)).values()) == {"none"}
    assert set(outcomes(snapshot_of(tmp_path, *same)).values()) == {"none"}
    edited = cli.save(tmp_path / "a.json", *state(canary(2), "1"))
    assert "none" not in outcomes(edited).values()
    assert outcomes(snapshot_of(tmp_path, *other))["configmap/copy"] == "unknown"


def test_stabilize_never_prints_a_stand_in(tmp_path):
    config = builders.config_map({"app.yaml": f"a: 1\ndb:\n  password: {canary(1)}\n"})
    live = map(builders.applied, (config, builders.secret({"v": canary(1)})))
    desired = cli.save(tmp_path / "new.json", builders.config_map({"app.yaml": "a: 2\n"}))
    flags = ("--live", snapshot_of(tmp_path, *live), "-f", desired, "--fill-section", "db")
    done = cli.run("stabilize", *flags)
    assert (done.returncode, done.stdout) == (2, "") and "--with-secrets" in done.stderr


def test_settings_that_a_secret_also_holds_stay_in_a_snapshot(tmp_path):
    authority = f"-----BEGIN CERTIFICATE-----\n{canary(1, 64)}\n-----END CERTIFICATE-----\n"
    held = {"port": "5432", "user": "elasticsearch", "tls": "true", "policy": "IfNotPresent"}
    held |= {"ca.crt": authority, "app.yaml": "path: /var/lib/application/data\nlevel: debug\n"}
    told = [*[*held.values()][:5], "/var/lib/application/data", "debug", "db://u:$(PASSWORD)@db"]
    user = builders.applied(builders.workload(image="elasticsearch:9", container={"args": told}))
    saved = snapshot_of(tmp_path, builders.applied(builders.secret(held)), user)
    assert json.loads(saved.read_text())["items"][1] == user


def test_credentials_that_are_in_no_secret_are_withheld(tmp_path):
    key, login, client, extra, token = (canary(number) for number in range(5))
    route = builders.custom({"tls": {"key": PEM.format(key)}, "too": encoded(PEM.format(key))})
    oauth = builders.custom({}, "OAuthClient") | {"secret": client, "additionalSecrets": [extra]}
    grant = builders.custom({}, "OAuthAccessToken", token)
    user = builders.workload(container={"args": [f"--db=mysql://root:{login}@db"]})
    saved = snapshot_of(tmp_path, *map(builders.applied, (route, oauth, grant, user)))
    assert not re.search("|".join((key, login, client, extra, token)), unpacked(saved.read_text()))
    assert set(previewed(saved, tmp_path, route, oauth, user).outcomes.values()) == {"none"}

    bare = cli.save(tmp_path / "bare.json", builders.applied(builders.workload()))
    shown = previewed(bare, tmp_path, user, route).stdout
    assert f"mysql://root:{HIDDEN}@db" in shown and login not in shown


@pytest.mark.parametrize(
    ("url", "password"),
    [
        ("redis://:pw@r", "pw"),
        ("amqp://me:a/b+c=@mq/vhost", "a/b+c="),
        ("amqp://me@example.com:p@ss@mq/a@b", "p@ss"),
        ("db://me:123456@db", "123456"),
        ("db://me:${PASSWORD}@db", None),
        ("https://example.com:8443/users/a@b", None),
        ("https://[::1]:80/a@b", None),
        ("jdbc:sqlserver://db:1433;user=a@b", None),
        ("docker://nginx:1.29@sha256:0123", None),
    ],
)
def test_the_password_of_a_url_is_hidden_though_no_secret_is_known(url, password):
    assert SecretFilter([]).text(url) == (url.replace(password, HIDDEN) if password else url)


def test_a_render_is_kept_unless_it_shows_more_than_its_live_object():
    def config(name, **data):
        return builders.placed(builders.config_map(data, name))

    held = {"port": "5432", "dsn": f"db://app:{canary(1)}@db", "a.ini": "dir = /var/lib/some/data"}
    live = {objects.key(each): each for each in (config("port", a="5432"), config("key", a="5432"))}
    recording = SimpleNamespace(
        known_values=secrets.values_in([builders.secret(held)]),
        start=SimpleNamespace(index=live),
        given=live,
    )
    renders = [
        config("port", a="5432", b="/var/lib/some/data"),
        config("key", a="5432", key=canary(1)),
        config("new", a="5432"),
    ]
    assert {key.name for key in saving.with_new_secrets(recording, renders)} == {"key", "new"}


def test_a_narrow_snapshot_knows_the_secrets_that_it_leaves_out(tmp_path):
    made = (builders.secret({"v": canary(1)}), copies(canary(1))[0])
    live = cli.save(tmp_path / "live.json", *map(builders.applied, made))
    done = cli.run("snapshot", "--live", live, "deployment/web", "--to", tmp_path / "s.json")
    assert "also withheld from deployment/web" in done.stdout
    assert canary(1) not in (tmp_path / "s.json").read_text()


@pytest.mark.parametrize("driver", ["Secret", "ConfigMap"])
def test_a_helm_preview_works_from_a_snapshot_that_has_no_value(tmp_path, driver):
    password, earlier, given = (canary(number) for number in range(3))
    marks = {"meta.helm.sh/release-name": "db", "meta.helm.sh/release-namespace": "prod"}
    label = {"app.kubernetes.io/managed-by": "Helm"}

    def chart(value):
        secret = objects.without(builders.secret({}), "data") | {"stringData": {"p": value}}
        made = (secret, *copies(value)[:2], builders.workload(name="gone"))
        return [builders.labelled(each, label) for each in made]

    def record(revision, status, value):
        template = {"name": "templates/a.yaml", "data": encoded(f"{given} {{{{ lookup 1 }}}}")}
        release = {
            "namespace": "prod",
            "version": revision,
            "manifest": manifests.dump(chart(value)),
            "config": {"password": given},
            "info": {"notes": value},
            "chart": {"metadata": {"name": "db"}, "templates": [template]},
        }
        data = {"release": encoded(gzip.compress(json.dumps(release).encode()))}
        make = builders.secret if driver == "Secret" else builders.config_map
        labels = {"owner": "helm", "name": "db", "status": status, "version": str(revision)}
        made = builders.labelled(make(data, f"sh.helm.release.v1.db.v{revision}"), labels)
        return builders.placed(made)

    stored = (builders.applied(builders.annotated(each, marks)) for each in chart(password))
    live = [objects.with_value(each, ("metadata", "annotations"), marks) for each in stored]
    live += [record(1, "superseded", earlier), record(2, "deployed", password)]
    saved = snapshot_of(tmp_path, *live)
    assert not re.search(f"{password}|{earlier}|{given}", unpacked(saved.read_text()))
    again = tmp_path / "again.json"
    cli.run("snapshot", "--live", saved, "--to", again)

    whole, *others = (
        previewed(each, tmp_path, *chart(password)[:-1])
        for each in (tmp_path / "live.json", saved, again)
    )
    assert whole.outcomes["deployment/gone"] == "delete" and "lookup" in whole.report["notes"][0]
    for other in others:
        assert (other.code, other.outcomes) == (whole.code, whole.outcomes)
        assert [other.report[k] for k in ("notes", "unseen")] == [whole.report["notes"], []]


def test_a_wrong_guess_costs_many_times_what_a_digest_does():
    with mock.patch.object(hashlib, "scrypt", wraps=hashlib.scrypt) as scrypt:
        digest = secrets.digest(b"right", "salt")
        assert scrypt.call_count == 1
        assert not secrets.is_digest_of(digest, b"wrong")
        assert scrypt.call_count == 49
    assert secrets.is_digest_of(digest, b"right")
    salts = {secrets.stand_in(value, "salt").split(":")[1] for value in (b"a", b"b", b"a")}
    assert len(salts) == 2


def test_the_digest_of_an_older_file_is_still_understood():
    old = encoded(f"rollsafe-withheld:ab:{hmac.new(b'ab', b'right', 'sha256').hexdigest()}")
    assert [secrets.is_digest_of(old, guess) for guess in (b"right", b"wrong")] == [True, False]


@pytest.mark.parametrize("seed", range(20))
def test_text_comes_back_whole_whatever_surrounds_a_value(seed):
    rng = random.Random(seed)
    values = [f"{canary(seed + n, 12)}{rng.choice(['', '@', ': ', chr(10)])}z" for n in range(2)]
    words = [*values, quote(values[0]), " ", "\n", "@", ": ", '"', "abc", "0"]
    config = builders.placed(builders.config_map({"f": "".join(rng.choices(words, k=8))}))
    secret = builders.secret(dict(zip("ab", values, strict=True)))
    withheld = secretcopies.withholder([secret], "salt")(config)
    assert not any(value[:12] in withheld["data"]["f"] for value in values)
    held = {objects.key(config): withheld}
    assert held | secretcopies.revealed(held, [config]) == {objects.key(config): config}
