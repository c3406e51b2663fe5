package bench

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/deedlog/deedlog/internal/sys/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// gasOf returns the gas of a block, which has one transaction.
func (b *bench) gasOf(node, number string) float64 {
	block := Must(Must(outbound.New(node, 0)).Do(b.Context(), "", "application/json",
		[]byte(`{"jsonrpc":"2.0","id":1,"method":"eth_getBlockByNumber","params":["`+number+`",false]}`))).Body
	return float64(Must(strconv.ParseUint(string(regexp.MustCompile(`"gasUsed":"(\w+)"`).FindSubmatch(block)[1]), 0, 64)))
}

func anchors(b *bench) {
	b.Method = "The programs, as processes, on a ledger of plain events that has its checkpoint, with every service on loopback. The timestamp has a warm-up and 5 repeats, and the copies 3 repeats."
	node, store, authority := services.Anvil(b), services.SeaweedFS(b), services.NewAuthority()
	h := b.home(b.TempDir(), append(services.Fence(b), "AWS_ENDPOINT_URL_S3="+store)...).init()
	OK(b, os.WriteFile(h.Path("account.key"), []byte(services.AnvilKeys[0]), 0o600))
	OK(b, os.WriteFile(h.Path("root.pem"), authority.Root, 0o600))
	client := s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: aws.String(store), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("test", "testsecret", "")})
	Must(client.CreateBucket(b.Context(), &s3.CreateBucketInput{Bucket: new("audit"), ObjectLockEnabledForBucket: new(true)}))

	h.appendLines(b.lines(1))
	h.run("deedlog export s3://audit/warm-up --retain 1d")

	t, column := b.table("anchors"), counted(small(), "events")
	onChain := "deedlog anchor --evm " + node + " --evm-key account.key"
	h.appendLines(b.lines(small()))
	h.run(onChain)
	h.appendLines(b.lines(1000))
	h.run(onChain)

	stamp := "deedlog anchor --tsa " + authority.Serve(b, time.Now) + " --tsa-root root.pem"
	b.repeat(func() {
		h.appendLines(b.lines(1))
		t.add("`anchor --tsa`, with a new checkpoint, against the tests' own authority", column, ms, millis(func() { h.run(stamp) }))
	})
	b.repeatLong(func() {
		each := func(row, line string) {
			t.add(row+", events", column, perSecond, rate(small()+1000, func() { h.run(fmt.Sprintf(line, b.round)) }))
		}
		each("`publish` to a folder", "deedlog publish tiles%d")
		each("`export` to SeaweedFS, with each file read back", "deedlog export s3://audit/all%d --retain 1d")
		each("`fetch` from there", "deedlog fetch s3://audit/all%d evidence%[1]d")
	})
	t.count("gas on anvil: deploying the contract", column, "", b.gasOf(node, "0x1"))
	t.count("a tenant's first anchor", column, "", b.gasOf(node, "0x2"))
	t.count("a later one, after 1,000 events", column, "", b.gasOf(node, "0x3"))
}
