package evm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/deedlog/deedlog/internal/format"
	"github.com/deedlog/deedlog/internal/merkle"
	"github.com/deedlog/deedlog/internal/sys/hint"
	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func account(i int) *Account {
	a := Must(ParseAccount([]byte("0x" + services.AnvilKeys[i] + "\r\n")))
	a.MaxFee = 0.05
	return a
}

var owner, stranger = account(0), account(1)

func dial(t *testing.T, url string) *Node { return Must(Dial(t.Context(), Must(outbound.New(url, 0)))) }

func deploy(t *testing.T) (c *Contract, url string) {
	t.Parallel()
	url = services.Anvil(t)
	return Must(dial(t, url).Deploy(t.Context(), owner)), url
}

func treeOf(suite *merkle.Suite, leaves []format.Hash) merkle.Tree {
	return merkle.Tree{Suite: suite, Node: func(last uint64, level uint) (format.Hash, error) {
		subtree := suite.Empty()
		for _, leaf := range leaves[last-1<<level : last] {
			subtree, _ = subtree.Append(leaf)
		}
		return subtree.Root(), nil
	}}
}

func someLeaves(story byte) (leaves []format.Hash) {
	for i := range byte(40) {
		leaves = append(leaves, format.Hash{story, i})
	}
	return leaves
}

func at(tree merkle.Tree, origin string, size uint64) format.Checkpoint {
	return format.Checkpoint{Origin: origin, Size: size, Root: Must(tree.Frontier(size)).Root()}
}

// spoiled returns a proof with each hash changed in turn, cut short and made longer.
func spoiled(proof []format.Hash) (all [][]format.Hash) {
	for i := range proof {
		changed := slices.Clone(proof)
		changed[i][31] ^= 1
		all = append(all, changed, proof[:i])
	}
	return append(all, append(slices.Clone(proof), format.Hash{}))
}

// try runs a call of anchor as an account would, and keeps nothing.
func (c *Contract) try(ctx context.Context, from *Account, to format.Checkpoint, proof []format.Hash) error {
	input := data(calldata("anchor", to.Origin, to.Size, to.Root, proof, []byte{}))
	return c.node.ask(ctx, new(data), "eth_call", map[string]any{"from": from.Address, "to": c.Address, "data": input}, Latest)
}

func TestTheContractTakesOnlyWhatExtendsItsLast(t *testing.T) {
	c, _ := deploy(t)
	ctx, tree, fork := t.Context(), treeOf(merkle.SHA256, someLeaves(1)), treeOf(merkle.SHA256, someLeaves(2))
	const origin, largest = "example/acme", 13
	Refused(t, c.try(ctx, owner, format.Checkpoint{Origin: origin}, nil), "not larger")
	for old := uint64(1); old < largest; old++ {
		var proof []format.Hash
		if old > 1 {
			proof = Must(tree.Consistency(old-1, old))
		}
		Must(c.Submit(ctx, owner, at(tree, origin, old), proof, bytes.Repeat([]byte{byte(old)}, 68)))
		Refused(t, c.try(ctx, owner, at(fork, origin, old), nil), "not larger")
		for size := old + 1; size <= largest; size++ {
			next, proof := at(tree, origin, size), Must(tree.Consistency(old, size))
			OK(t, c.try(ctx, owner, next, proof))
			Refused(t, c.try(ctx, stranger, next, proof), "not the owner")
			Refused(t, c.try(ctx, owner, at(fork, origin, size), Must(fork.Consistency(old, size))), "not consistent")
			Refused(t, c.try(ctx, owner, at(fork, origin, size), proof), "not consistent")
			for _, bad := range spoiled(proof) {
				Refused(t, c.try(ctx, owner, next, bad), "not consistent")
			}
		}
	}
	newest := Must(c.Newest(ctx, origin))
	Equal(t, newest.Note, at(tree, origin, largest-1).WithLine(bytes.Repeat([]byte{largest - 1}, 68)), "the newest note")
	Equal(t, Must(c.Anchored(ctx, origin, 5)).Checkpoint, at(tree, origin, 5), "an earlier anchor")
	Equal(t, Must(c.Newest(ctx, "example/other")), nil, "another origin's anchor")
	OK(t, c.try(ctx, owner, at(fork, "example/other", 3), nil))

	Refused(t, c.node.send(ctx, stranger, c.Address[:], calldata("handOver", stranger.Address)), "not the owner")
	OK(t, c.node.send(ctx, owner, c.Address[:], calldata("handOver", stranger.Address)))
	_, err := c.Submit(ctx, owner, at(fork, "example/other", 3), nil, nil)
	Refused(t, err, "belongs to "+stranger.Address.String())
	Must(c.Submit(ctx, stranger, at(fork, "example/other", 3), nil, nil))
}

func TestTheContractChecksSteps(t *testing.T) {
	c, _ := deploy(t)
	leaves := someLeaves(1)
	tree := treeOf(merkle.Blake3Keccak256, leaves)
	for count := uint64(1); count <= 9; count++ {
		seal := format.Seal{Count: count, Root: Must(tree.Frontier(count)).Root()}
		for index := range count {
			proof := Must(tree.Inclusion(index, count))
			holds := func(index uint64, leaf format.Hash, proof []format.Hash) bool {
				return Must(c.VerifyStep(t.Context(), seal, index, leaf, proof))
			}
			Equal(t, holds(index, leaves[index], proof), true, fmt.Sprint("step ", index, " of ", count))
			Equal(t, holds(index+1, leaves[index], proof) || holds(index, leaves[index+1], proof), false, "another place or leaf")
			for _, bad := range spoiled(proof) {
				Equal(t, holds(index, leaves[index], bad), false, "a spoiled proof")
			}
		}
	}
}

func TestTheContractChecksSeals(t *testing.T) {
	c, _ := deploy(t)
	type claim struct {
		size      uint64
		seal      format.Seal
		statement []byte
		event     format.Event
		proof     []format.Hash
	}
	anchored := func(origin, suite, action string) claim {
		k := claim{size: 37, seal: format.Seal{Origin: origin, Run: 10, Count: 12, End: "closed", Root: sha256.Sum256([]byte("root")),
			RunMeta: format.RunMeta{Suite: suite, Session: `é","count":1,`, Source: "sdk"}}}
		k.statement = k.seal.Sign(format.NewSigner(Must(format.GenerateKey(format.Ed25519))).(format.PrivateKey)).Payload
		k.event = format.Event{Tenant: format.TenantOf(origin), Seq: 23, OccurredAt: format.Timestamp(time.Now()), Meta: []byte("{}"),
			Subject: format.RunSubject("agent-7", "agent", action, 10), PayloadHash: sha256.Sum256(k.statement), PrevHash: format.Hash{9}}
		leaves := someLeaves(1)
		leaves[22] = format.LogLeaf(k.event.ComputeHash())
		tree := treeOf(merkle.SHA256, leaves)
		Must(c.Submit(t.Context(), owner, at(tree, origin, k.size), nil, nil))
		k.proof = Must(tree.Inclusion(22, k.size))
		return k
	}
	holds := func(k claim) bool {
		return Must(c.VerifySeal(t.Context(), k.size, k.seal, k.statement, &k.event, k.proof))
	}
	genuine := anchored("example/acme", merkle.Blake3Keccak256.Name, format.ActionRunSeal)
	Equal(t, holds(genuine), true, "the seal")
	Equal(t, holds(anchored("example/b", merkle.SHA256.Name, format.ActionRunSeal)), false, "a seal of the other suite")
	Equal(t, holds(anchored("example/c", merkle.Blake3Keccak256.Name, "run.prompt")), false, "an event that is no seal")
	for name, change := range map[string]func(*claim){
		"root":     func(k *claim) { k.seal.Root[0] ^= 1 },
		"count":    func(k *claim) { k.seal.Count = 1 },
		"run":      func(k *claim) { k.seal.Run = 1 },
		"origin":   func(k *claim) { k.seal.Origin = "example/b" },
		"size":     func(k *claim) { k.size = 36 },
		"seq":      func(k *claim) { k.event.Seq = 0 },
		"actor":    func(k *claim) { k.event.Actor = "other" },
		"proof":    func(k *claim) { k.proof = k.proof[1:] },
		"no words": func(k *claim) { k.statement = nil },
		"count, in both": func(k *claim) {
			k.seal.Count, k.statement = 13, bytes.Replace(k.statement, []byte(":12,"), []byte(":13,"), 1)
		},
	} {
		k := genuine
		change(&k)
		Equal(t, holds(k), false, "a seal with another "+name)
	}
}

func TestFeesAndStuckTransactions(t *testing.T) {
	c, url := deploy(t)
	tree := treeOf(merkle.SHA256, someLeaves(1))
	frugal, poor := *owner, Must(ParseAccount(bytes.Repeat([]byte("1"), 64)))
	frugal.MaxFee, poor.MaxFee = 1e-9, 1
	_, err := c.Submit(t.Context(), &frugal, at(tree, "a/b", 3), nil, nil)
	Refused(t, err, "over the limit of 1e-09")
	_, err = c.node.Deploy(t.Context(), poor)
	Refused(t, err, "Send some of the chain's coin to the account "+poor.Address.String())

	services.RPC(t, url, "evm_setAutomine", false)
	for _, size := range []uint64{3, 3, 5} { // the same one again, and then one in its place
		hurried, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err = c.Submit(hurried, owner, at(tree, "a/b", size), nil, nil)
		cancel()
		Refused(t, err, "may still be mined")
	}
	services.RPC(t, url, "evm_mine")
	Equal(t, Must(c.Newest(t.Context(), "a/b")).Size, 5, "what was mined")
	Equal(t, Must(c.Anchored(t.Context(), "a/b", 3)), nil, "what was replaced")

	hurried, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	_, err = c.node.Deploy(hurried, owner)
	advice := hint.Text(err)
	Has(t, advice, "--evm-contract 0x")
	services.RPC(t, url, "evm_mine")
	address := regexp.MustCompile(`--evm-contract (0x\w+)`).FindStringSubmatch(advice)[1]
	Must(c.node.Open(t.Context(), Must(ParseAddress(address)), Latest))
}

func TestANodeThatLies(t *testing.T) {
	c, url := deploy(t)
	for want, lies := range map[string]map[string]string{
		"does not hold the checkpoint": {"eth_sendRawTransaction": `"0x00"`, "eth_getTransactionReceipt": `{"status":"0x1"}`},
		"refused the transaction":      {"eth_sendRawTransaction": `"0x00"`, "eth_getTransactionReceipt": `{"status":"0x0"}`},
		"over the limit of 0.05":       {"eth_maxPriorityFeePerGas": `"0xffffffffffffffffffff"`},
		"is not the contract's":        {"eth_call": `"0x"`},
		"is not JSON-RPC":              {"eth_estimateGas": `null`},
		"no EIP-1559":                  {"eth_getBlockByNumber": `{}`},
	} {
		liar := dial(t, services.Serve(t, func(w http.ResponseWriter, r *http.Request) {
			body := Must(io.ReadAll(r.Body))
			for method, result := range lies {
				if bytes.Contains(body, []byte(method)) {
					fmt.Fprintf(w, `{"result":%s}`, result)
					return
				}
			}
			_, _ = w.Write(Must(c.node.service.Do(t.Context(), "", "application/json", body)).Body)
		}))
		hurried, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		_, err := (&Contract{c.Contract, liar, Latest}).Submit(hurried, owner, format.Checkpoint{Origin: "a/b", Size: 1}, nil, nil)
		cancel()
		Refused(t, err, want)
	}
	_, err := c.node.Open(t.Context(), c.Address, Finalized)
	Refused(t, err, "there is no contract")
	services.RPC(t, url, "anvil_setCode", c.Address, "0x00")
	_, err = c.node.Open(t.Context(), c.Address, Latest)
	Refused(t, err, "not deedlog's contract")
}

// Another constructor can leave the same code, and anything in its storage.
func TestAContractThatWasMadeInAnotherWay(t *testing.T) {
	c, url := deploy(t)
	maker, copied := Must(c.call(t.Context(), 1, "maker")), format.Address{19: 0xcc}
	services.RPC(t, url, "anvil_setCode", copied, code().DeedlogAnchor.EVM.DeployedBytecode.Object)
	services.RPC(t, url, "anvil_setStorageAt", copied, "0x0", data(maker))
	Equal(t, Must((&Contract{format.Contract{Address: copied}, c.node, Latest}).call(t.Context(), 1, "maker")).address(), maker.address(), "the maker that it names")
	_, err := c.node.Open(t.Context(), copied, Latest)
	Refused(t, err, "may have been planted")
}

// Contracts that users have deployed stay on their chains. If the code changes, Open must
// go on taking this one too.
func TestTheCodeIsTheOneThatIsDeployed(t *testing.T) {
	Equal(t, madeBy(format.Address{}).String(), "0x654c9eec75df58cc971655e67edcd72c567d992b", "the address that the code gives")
}

func TestAddressesAndKeys(t *testing.T) {
	const written = "0xf39Fd6e51aad88F6F4ce6aB8827279cffFb92266" // as anvil prints it
	for _, text := range []string{written, strings.ToLower(written), "0x" + strings.ToUpper(written[2:]) + "\n"} {
		Equal(t, Must(ParseAddress(text)), owner.Address, text)
	}
	_, err := ParseAddress(strings.Replace(written, "66", "67", 1))
	Refused(t, err, "mistyped")
	for _, key := range []string{"", "12", strings.Repeat("0", 64), strings.Repeat("f", 64)} {
		_, err := ParseAccount([]byte(key))
		Refused(t, err, "64 hex digits")
	}
}
