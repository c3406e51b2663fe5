// SPDX-License-Identifier: Apache-2.0
pragma solidity 0.8.39;

/// @title The checkpoints of a deedlog ledger
/// @notice Each origin is one append-only log. The owner can extend a log, and nobody can
/// change or remove what is anchored. The contract cannot be upgraded, and holds no funds.
/// It checks hashes and no signature. docs/spec/format.md defines the bytes.
contract DeedlogAnchor {
    struct Anchor {
        bytes32 root;
        uint64 blockNumber;
        uint64 time;
    }

    struct Log {
        uint64 size;
        bytes signature;
        mapping(uint64 size => Anchor) anchors;
    }

    /// @notice A run's seal: what it says, and the fields of its `run.seal` event.
    struct Seal {
        uint64 run;
        uint64 count;
        bytes32 runRoot;
        bytes statement; // the envelope's payload
        string tenant;
        uint64 seq;
        string occurredAt;
        string actor;
        string actorKind;
        bytes32 metaDigest;
        bytes32 prevHash;
    }

    /// @notice The contract that made this one, by CREATE2 with a salt of 0. From the two
    /// addresses a reader sees that this very code ran as its constructor, and planted nothing.
    address public maker = msg.sender;
    address public owner = msg.sender;
    mapping(string origin => Log) private logs;

    event Anchored(string origin, uint64 size, bytes32 root);
    event HandedOver(address owner);

    modifier onlyOwner() {
        require(msg.sender == owner, "not the owner");
        _;
    }

    /// @notice Lets another account anchor, and this one no more.
    function handOver(address next) external onlyOwner {
        require(next != address(0), "no new owner");
        owner = next;
        emit HandedOver(next);
    }

    /// @param proof the RFC 9162 consistency proof from the last anchor; empty for the first
    /// @param signature the key id and signature of the note's standard line, from which a
    /// reader rebuilds the newest note
    function anchor(string calldata origin, uint64 size, bytes32 root, bytes32[] calldata proof, bytes calldata signature)
        external
        onlyOwner
    {
        Log storage log = logs[origin];
        require(size > log.size, "not larger than the last anchor");
        require(
            log.size == 0 ? proof.length == 0 : consistent(log.size, log.anchors[log.size].root, size, root, proof),
            "not consistent with the last anchor"
        );
        log.size = size;
        log.signature = signature;
        log.anchors[size] = Anchor(root, uint64(block.number), uint64(block.timestamp));
        emit Anchored(origin, size, root);
    }

    /// @return size that of the newest anchor, or 0
    function latest(string calldata origin) external view returns (uint64 size, bytes memory signature) {
        return (logs[origin].size, logs[origin].signature);
    }

    /// @return all zero if no checkpoint of this size is anchored
    function anchored(string calldata origin, uint64 size) external view returns (Anchor memory) {
        return logs[origin].anchors[size];
    }

    /// @notice Whether a leaf is step `index` of a run of the suite blake3-keccak256.
    /// Take `runRoot` and `count` from a seal that passes verifySeal.
    function verifyStep(bytes32 runRoot, uint64 count, uint64 index, bytes32 leaf, bytes32[] calldata proof)
        external
        pure
        returns (bool)
    {
        return included(keccakNode, index, count, leaf, proof, runRoot);
    }

    /// @notice Whether the anchored checkpoint of this size holds a seal of `seal.run`, with
    /// `seal.count` steps under `seal.runRoot`.
    function verifySeal(string calldata origin, uint64 size, Seal calldata seal, bytes32[] calldata proof)
        external
        view
        returns (bool)
    {
        Anchor storage held = logs[origin].anchors[size];
        return held.time != 0 && seal.seq != 0 && states(origin, seal)
            && included(sha256Node, seal.seq - 1, size, sha256(abi.encodePacked(uint8(0), eventHash(seal))), proof, held.root);
    }

    /// A statement is canonical JSON, in which the count comes first and the root last.
    function states(string calldata origin, Seal calldata seal) private pure returns (bool) {
        bytes memory start =
            abi.encodePacked('{"_type":"https://in-toto.io/Statement/v1","predicate":{"count":', decimal(seal.count), ",");
        bytes memory end = abi.encodePacked(
            ',"suite":"blake3-keccak256"},"predicateType":"urn:deedlog:run:v1","subject":[{"digest":{"deedlogRunRoot":"',
            hexadecimal(seal.runRoot), '"},"name":"', origin, "/run/", decimal(seal.run), '"}]}'
        );
        bytes calldata text = seal.statement;
        return text.length >= start.length + end.length && keccak256(text[:start.length]) == keccak256(start)
            && keccak256(text[text.length - end.length:]) == keccak256(end);
    }

    function eventHash(Seal calldata seal) private pure returns (bytes32) {
        bytes memory who = abi.encodePacked(
            lp(bytes(seal.tenant)), seal.seq, lp(bytes(seal.occurredAt)), lp(bytes(seal.actor)), lp(bytes(seal.actorKind))
        );
        bytes memory what = abi.encodePacked(lp("run.seal"), lp("run"), lp(decimal(seal.run)));
        return sha256(abi.encodePacked(lp("olivares.audit.v1"), who, what, seal.metaDigest, sha256(seal.statement), seal.prevHash));
    }

    /// RFC 9162, section 2.1.3.2.
    function included(
        function(bytes32, bytes32) pure returns (bytes32) node,
        uint256 index,
        uint256 size,
        bytes32 hash,
        bytes32[] calldata proof,
        bytes32 root
    ) private pure returns (bool) {
        if (index >= size) return false;
        uint256 last = size - 1;
        for (uint256 i = 0; i < proof.length; i++) {
            if (last == 0) return false;
            if (index & 1 == 1 || index == last) {
                hash = node(proof[i], hash);
                while (index & 1 == 0 && index != 0) (index, last) = (index >> 1, last >> 1);
            } else {
                hash = node(hash, proof[i]);
            }
            (index, last) = (index >> 1, last >> 1);
        }
        return last == 0 && hash == root;
    }

    /// RFC 9162, section 2.1.4.2, for 0 < oldSize < newSize.
    function consistent(uint256 oldSize, bytes32 oldRoot, uint256 newSize, bytes32 newRoot, bytes32[] calldata proof)
        private
        pure
        returns (bool)
    {
        if (proof.length == 0) return false;
        bytes32 older = oldRoot;
        if (oldSize & (oldSize - 1) != 0) (older, proof) = (proof[0], proof[1:]);
        bytes32 newer = older;
        (uint256 index, uint256 last) = (oldSize - 1, newSize - 1);
        while (index & 1 == 1) (index, last) = (index >> 1, last >> 1);
        for (uint256 i = 0; i < proof.length; i++) {
            if (last == 0) return false;
            if (index & 1 == 1 || index == last) {
                (older, newer) = (sha256Node(proof[i], older), sha256Node(proof[i], newer));
                while (index & 1 == 0 && index != 0) (index, last) = (index >> 1, last >> 1);
            } else {
                newer = sha256Node(newer, proof[i]);
            }
            (index, last) = (index >> 1, last >> 1);
        }
        return last == 0 && older == oldRoot && newer == newRoot;
    }

    function sha256Node(bytes32 left, bytes32 right) private pure returns (bytes32) {
        return sha256(abi.encodePacked(uint8(1), left, right));
    }

    function keccakNode(bytes32 left, bytes32 right) private pure returns (bytes32) {
        return keccak256(abi.encodePacked(uint8(1), left, right));
    }

    function lp(bytes memory field) private pure returns (bytes memory) {
        return abi.encodePacked(uint32(field.length), field);
    }

    function decimal(uint256 n) private pure returns (bytes memory digits) {
        do {
            digits = abi.encodePacked(uint8(48 + n % 10), digits);
            n /= 10;
        } while (n != 0);
    }

    function hexadecimal(bytes32 hash) private pure returns (bytes memory digits) {
        digits = new bytes(64);
        for (uint256 i = 0; i < 64; i++) {
            digits[i] = bytes16("0123456789abcdef")[(uint256(hash) >> (252 - 4 * i)) & 15];
        }
    }
}

/// @notice Deploying this makes a DeedlogAnchor that the sender owns. It does nothing else.
contract DeedlogMaker {
    constructor() {
        new DeedlogAnchor{salt: 0}().handOver(msg.sender);
    }
}
