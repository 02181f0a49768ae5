"""Real Redis servers that work together: behind Sentinel, or as a cluster."""

from contextlib import ExitStack, contextmanager, suppress

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tests.redis_server import RedisServer
from tests.service_process import eventually, free_port, frozen

PASSWORD = "the/redis-password"
SENTINEL_PASSWORD = "the-sentinel-password"
CATALOGUE = "{items}"
"""In the same slot as the catalogue."""

_LOGIN = f":{PASSWORD.replace('/', '%2F')}@"
_REPLICATED = {"requirepass": PASSWORD, "masterauth": PASSWORD, "repl-diskless-sync-delay": 0}


def await_replica(master, number=0):
    """Until its replica of that number has all that it has."""
    offset = master.client.info("replication")["master_repl_offset"]

    def has_caught_up():
        replica = master.client.info("replication").get(f"slave{number}", {})
        return replica.get("state") == "online" and replica["offset"] >= offset

    eventually(has_caught_up)


class _Group(ExitStack):
    """The catalogue is on `master`. A `replica`, where there is one, follows that."""

    def __init__(self, folder):
        super().__init__()
        self._folder = folder

    @contextmanager
    def losing_writes(self):
        """What `master` takes meanwhile never reaches the replica. Then it is killed."""
        await_replica(self.master)
        with frozen(self.replica.process.pid):
            self.master.client.client_kill_filter(_type="replica")
            yield
            self.master.kill()

    def _start(self, options, **flags):
        folder = self._folder / str(len(list(self._folder.iterdir())))
        folder.mkdir()
        return self.enter_context(RedisServer(folder, options, **flags))


class SentinelGroup(_Group):
    """Its URL begins with a sentinel that is down."""

    def start(self, *, replica=False, sentinels=1, failover_after_ms=60_000):
        """`replica` can also be a number of replicas."""
        self.master = self._start(_REPLICATED)
        self.masters = [self.master]
        for number in range(replica):
            self.replica = self._start(
                {**_REPLICATED, "replicaof": f"127.0.0.1 {self.master.port}"}
            )
            await_replica(self.master, number)
        options = {
            "requirepass": SENTINEL_PASSWORD,
            "sentinel monitor": f"main 127.0.0.1 {self.master.port} {sentinels // 2 + 1}",
            "sentinel auth-pass": f"main {PASSWORD}",
            "sentinel down-after-milliseconds": f"main {failover_after_ms}",
            "sentinel failover-timeout": "main 5000",
        }
        self.sentinels = [self._start(options, sentinel=True) for _ in range(sentinels)]
        for each in self.sentinels:
            eventually(lambda client=each.client: self._knows_all(client, replica))
        hosts = ",".join(f"127.0.0.1:{port}" for port in [1, *(s.port for s in self.sentinels)])
        self.url = f"redis+sentinel://{_LOGIN}{hosts}/main?sentinel_password={SENTINEL_PASSWORD}"
        return self

    def promote_replica(self):
        def is_replaced():
            with suppress(redis.ResponseError):  # it is under way, or the replica is not ready
                sentinel.execute_command("SENTINEL FAILOVER", "main")
            return sentinel.sentinel_master("main")["port"] == self.replica.port

        sentinel = self.sentinels[0].client
        eventually(is_replaced)

    def fail_over(self):
        """Starts a planned failover, and returns the new master's port once it is promoted."""

        def promoted():
            _, port = sentinel.execute_command("SENTINEL", "GET-MASTER-ADDR-BY-NAME", "main")
            return int(port) != self.master.port and int(port)

        def has_started():
            with suppress(redis.ResponseError):  # no replica is ready
                return sentinel.execute_command("SENTINEL", "FAILOVER", "main")

        sentinel = self.sentinels[0].client
        eventually(has_started)
        return eventually(promoted)

    def is_master(self, server):
        return all(s.client.sentinel_master("main")["port"] == server.port for s in self.sentinels)

    def _knows_all(self, sentinel, replica):
        known = sentinel.sentinel_master("main")
        others = len(self.sentinels) - 1
        return (known["num-slaves"], known["num-other-sentinels"]) == (replica, others)


class ClusterGroup(_Group):
    """Three masters, each with a third of the slots."""

    def start(self, *, replica=False, failover_after_ms=60_000):
        self._failover_after_ms = failover_after_ms
        self._servers = []
        self.masters = [self._join() for _ in range(3)]
        for number, master in enumerate(self.masters):
            first, end = (n * REDIS_CLUSTER_HASH_SLOTS // 3 for n in (number, number + 1))
            _cluster(master, "ADDSLOTSRANGE", first, end - 1)
        self.master = self.first_master_of(CATALOGUE)
        if replica:
            self.replica = self.add_replica(self.master)
        self._await_agreement()
        self.url = self.url_of(self.master)
        return self

    def add_replica(self, master):
        replica = self._join()
        self._await_agreement()
        _cluster(replica, "REPLICATE", _cluster(master, "MYID"))
        await_replica(master)
        return replica

    def url_of(self, *servers):
        return f"redis://{_LOGIN}" + ",".join(f"127.0.0.1:{server.port}" for server in servers)

    def first_master_of(self, key):
        return self.masters[key_slot(key.encode()) * 3 // REDIS_CLUSTER_HASH_SLOTS]

    def promote_replica(self):
        _cluster(self.replica, "FAILOVER", "TAKEOVER")

    def is_master(self, server):
        return server.client.info("replication")["role"] == "master"

    @contextmanager
    def moving_slot(self, key, source, target):
        """Gives `move(count)`, which moves some of the slot's keys. The rest go at the end."""

        def move(count):
            if keys := _cluster(source, "GETKEYSINSLOT", slot, count):
                source.client.migrate("127.0.0.1", target.port, keys, 0, 60_000, auth=PASSWORD)
            return keys

        slot, target_id = key_slot(key.encode()), _cluster(target, "MYID")
        _cluster(target, "SETSLOT", slot, "IMPORTING", _cluster(source, "MYID"))
        _cluster(source, "SETSLOT", slot, "MIGRATING", target_id)
        yield move
        while move(10):
            pass
        for server in (target, source, *self.masters):
            _cluster(server, "SETSLOT", slot, "NODE", target_id)

    def _join(self):
        bus = free_port()
        options = {"cluster-port": bus, "cluster-node-timeout": self._failover_after_ms}
        server = self._start({**_REPLICATED, "cluster-enabled": "yes", **options})
        _cluster(server, "SET-CONFIG-EPOCH", len(self._servers) + 1)
        self._servers.append(server)
        server.bus = bus
        return server

    def _await_agreement(self):
        eventually(lambda: False not in [self._is_ready(server) for server in self._servers])

    def _is_ready(self, server):
        """Also introduces it to all the others, which by gossip would take seconds."""
        nodes = _cluster(server, "NODES")
        for other in self._servers:
            if other is not server and b":%d@" % other.port not in nodes:
                _cluster(server, "MEET", "127.0.0.1", other.port, other.bus)
        known = nodes.count(b"\n") == len(self._servers) and b"handshake" not in nodes
        return known and b"cluster_state:ok" in _cluster(server, "INFO")


def _cluster(server, *command):
    return server.client.execute_command("CLUSTER", *command)
