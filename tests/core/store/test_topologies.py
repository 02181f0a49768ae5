"""Finding the servers of a cluster or behind Sentinel, and following keys that move."""

import re
import shutil
import subprocess
import traceback
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from foldin.core.errors import InvalidInput, StoreRefused, StoreUnavailable
from foldin.core.settings import Settings
from foldin.core.store.base import ABSENT, CHUNK_BYTES, UserWrite
from foldin.core.store.opening import open_store
from foldin.core.store.redis.shards import SHARDS, Shards
from tests.redis_groups import CATALOGUE, SENTINEL_PASSWORD
from tests.redis_server import RedisServer
from tests.service_process import eventually, free_port

IDS = [f"user {number}" for number in range(640)]


@pytest.fixture
def store_url(cluster_url):
    return cluster_url


def fill(store):
    assert all(store.write_users([UserWrite(each, ABSENT, b"history", b"change") for each in IDS]))


def complaint(url):
    with pytest.raises(StoreUnavailable) as caught:
        open_store(Settings(store=url))
    return "".join(traceback.format_exception(caught.value))


@contextmanager
def moving_slot(cluster, key):
    """To another master, and afterwards back, for the next test."""
    home = cluster.first_master_of(key)
    away = next(master for master in cluster.masters if master is not home)
    with cluster.moving_slot(key, home, away) as move:
        yield move
    with cluster.moving_slot(key, away, home):
        pass


def test_any_node_of_a_cluster_leads_to_the_whole_store(cluster, store):
    fill(store)
    one_is_down = cluster.url.replace("@", "@127.0.0.1:1,")
    for url in [one_is_down, *map(cluster.url_of, cluster.masters)]:
        with open_store(Settings(store=url)) as other:
            assert other.read_users(IDS) == store.read_users(IDS)


def test_a_cluster_whose_addresses_all_change_is_found_again_through_the_url(start_redis):
    def is_readable():
        with suppress(StoreUnavailable):
            return store.read_users(IDS) == users

    node, new_port = start_redis(cluster_enabled="yes", cluster_port=free_port()), free_port()
    node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, REDIS_CLUSTER_HASH_SLOTS - 1)
    eventually(lambda: node.client.execute_command("CLUSTER", "INFO").count(b"state:ok"))
    with open_store(Settings(store=f"{node.url},127.0.0.1:{new_port}")) as store:
        fill(store)
        users = store.read_users(IDS)
        node.kill()
        options = {"cluster-enabled": "yes", "cluster-port": free_port(), "port": new_port}
        with RedisServer(node.folder, options):
            eventually(is_readable)


def test_no_key_takes_more_than_a_small_share_of_the_writes(cluster, store):
    def keys():
        return {key: m.client.dump(key) for m in cluster.masters for key in m.client.keys("*")}

    store.write_items(0, {0: b"item"})
    before = keys()
    fill(store)
    written = {key.decode() for key, value in keys().items() if before.get(key) != value}
    users_by_slot = Counter(key_slot(key.encode()) for key in written if ":u:" in key)
    assert {key_slot(key.encode()) for key in written} == set(users_by_slot)
    assert max(users_by_slot.values()) < 2 * len(IDS) / SHARDS


@pytest.mark.parametrize("masters", [3, 8, 16, 32])
def test_masters_with_equal_ranges_of_slots_get_about_as_many_shards(masters):
    slots = [key_slot(shard.feed.encode()) for shard in Shards("foldin").all]
    shares = Counter(slot * masters // REDIS_CLUSTER_HASH_SLOTS for slot in slots)
    assert all(abs(shares[master] - SHARDS / masters) <= 1 for master in range(masters))


def test_while_a_shard_moves_reads_go_on_and_writes_wait(cluster, store):
    fill(store)
    users, shards = store.read_users(IDS), Shards("foldin")
    mover = users[0]
    with ThreadPoolExecutor() as pool, moving_slot(cluster, shards.of(mover.user_id).feed) as move:
        write = UserWrite(mover.user_id, mover.revision, b"new", b"change")
        with pytest.raises(StoreUnavailable, match="rehashing"):
            store.write_users([write])
        while move(5):
            assert store.read_users(IDS) == users
            assert store.revisions(IDS).users == [user.revision for user in users]
            assert len(store.read_feed(()).changes) == len(IDS)
        waiting = pool.submit(store.write_users, [write])
    assert waiting.result() == [True]
    assert store.read_users([mover.user_id])[0].document == b"new"
    assert len(store.read_feed(()).changes) == len(IDS) + 1


def test_a_write_that_empties_a_page_of_a_moving_catalogue_is_whole(cluster, store):
    assert store.write_items(0, dict.fromkeys(range(128), b"old"))
    assert store.write_items(128, dict.fromkeys(range(100), b"new"))
    with moving_slot(cluster, CATALOGUE) as move:
        assert store.write_items(228, dict.fromkeys(range(100, 127), b"new"))
        while move(1):
            assert store.read_items(0) == ([(127, b"old"), *((c, b"new") for c in range(127))], 255)


def test_every_master_of_a_cluster_must_be_safe(cluster):
    others = [master for master in cluster.masters if master is not cluster.master]
    try:
        for master in others:
            master.client.config_set("maxmemory-policy", "allkeys-lru")
        with pytest.raises(StoreRefused) as caught:
            open_store(Settings(store=cluster.url))
    finally:
        for master in others:
            master.client.config_set("maxmemory-policy", "noeviction")
    assert [f":{master.port} " in str(caught.value) for master in cluster.masters] == [
        master in others for master in cluster.masters
    ]


def test_no_password_shows_in_an_error(sentinel, cluster):
    wrong = [
        sentinel.url.replace("redis-password", "redis-password-2"),
        sentinel.url.replace("sentinel-password", "sentinel-password-2"),
        sentinel.url.replace("/main", "/other"),
        cluster.url.replace("redis-password", "redis-password-2"),
        f"{cluster.url}/1",
    ]
    for url in wrong:
        assert not re.search("(redis|sentinel)-password", complaint(url))


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_tls_reaches_a_server_a_sentinel_and_a_cluster(start_redis, tmp_path):
    def start_with_tls(**options):
        port = free_port()
        files = {"tls_cert_file": certificate, "tls_key_file": key, "tls_auth_clients": "no"}
        return start_redis(tls_port=port, **files, **options), f"127.0.0.1:{port}"

    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -subj /CN=redis -addext subjectAltName=IP:127.0.0.1"
    files = ["-newkey", "rsa:2048", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *files], check=True, capture_output=True)
    _, server = start_with_tls()
    trust = {"tls_ca_cert_file": certificate, "tls_replication": "yes", "tls_cluster": "yes"}
    node, cluster = start_with_tls(cluster_enabled="yes", cluster_port=free_port(), **trust)
    node.client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, REDIS_CLUSTER_HASH_SLOTS - 1)
    options = {"sentinel monitor": f"main {server.replace(':', ' ')} 1", "tls-port": free_port()}
    options |= {"tls-cert-file": certificate, "tls-key-file": key, "tls-auth-clients": "no"}
    options |= {"tls-ca-cert-file": certificate, "tls-replication": "yes"}
    with RedisServer(tmp_path, options, sentinel=True):
        eventually(lambda: node.client.execute_command("CLUSTER", "INFO").count(b"state:ok"))
        sentinel = f"rediss+sentinel://127.0.0.1:{options['tls-port']}/main/1"
        for url in (f"rediss://{server}", sentinel, f"rediss://{cluster}"):
            assert "certificate verify failed" in complaint(url)
            with open_store(Settings(store=f"{url}?ssl_ca_certs={certificate}")) as store:
                fill(store)
                store.write_blob("model", bytes(CHUNK_BYTES))
                assert store.read_blob("model") == bytes(CHUNK_BYTES)


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_urls_options_give_a_client_certificate_and_choose_what_is_verified(
    start_redis, tmp_path
):
    certificate, key = tmp_path / "certificate.pem", tmp_path / "key.pem"
    request = "openssl req -x509 -nodes -subj /CN=elsewhere -newkey rsa:2048"
    subprocess.run(
        [*request.split(), "-out", certificate, "-keyout", key], check=True, capture_output=True
    )
    port, files = free_port(), {"tls_cert_file": certificate, "tls_key_file": key}
    server = start_redis(tls_port=port, tls_ca_cert_file=certificate, **files)
    url = f"rediss://127.0.0.1:{port}?client_name=shop"
    trusting, signed = (
        f"&ssl_ca_certs={certificate}",
        f"&ssl_certfile={certificate}&ssl_keyfile={key}",
    )
    assert "mismatch" in complaint(url + trusting + signed)
    assert "failed" in complaint(f"{url}&ssl_cert_reqs=none")
    for lenient in (f"{trusting}&ssl_check_hostname=false", "&ssl_cert_reqs=none"):
        with open_store(Settings(store=url + signed + lenient)):
            assert "shop" in [client["name"] for client in server.client.client_list()]
    with pytest.raises(InvalidInput, match="OCSP"):
        open_store(Settings(store=f"{url}&ssl_validate_ocsp=true"))


def test_a_database_can_follow_the_masters_name(sentinel):
    with open_store(Settings(store=sentinel.url.replace("/main", "/main/3"))):
        assert list(sentinel.master.client.info("keyspace")) == ["db3"]


def test_a_url_of_the_wrong_kind_is_explained(sentinel, redis_url):
    plain = sentinel.sentinels[0].url.replace("//", f"//:{SENTINEL_PASSWORD}@")
    with pytest.raises(InvalidInput, match=r"is a Sentinel: use redis\+sentinel://"):
        open_store(Settings(store=plain))
    with pytest.raises(InvalidInput, match="in no cluster"):
        open_store(Settings(store=f"{redis_url},127.0.0.1:1"))


def test_each_sentinel_that_names_no_master_gets_one_short_reason(sentinel):
    url = sentinel.url.replace("@", f"@127.0.0.1:{free_port()},")
    for wrong, reason in [("sentinel-password", "password"), ("/main", "No such master")]:
        with pytest.raises(StoreUnavailable, match=f"refused.*; .*{reason}") as caught:
            open_store(Settings(store=url.replace(wrong, f"{wrong}-2")))
        assert len(str(caught.value)) < 300


def test_a_replica_is_refused(start_redis):
    replica = start_redis(replicaof=f"127.0.0.1 {start_redis().port}")
    with pytest.raises(StoreUnavailable, match="is a replica"):
        open_store(Settings(store=replica.url))
