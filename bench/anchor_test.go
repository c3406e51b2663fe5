package bench

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/deedlog/deedlog/internal/outbound"
	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// gasOf returns the gas of a block, which has one transaction.
func gasOf(b *testing.B, node, number string) float64 {
	block := Must(Must(outbound.New(node, 0)).Do(b.Context(), "", "application/json",
		[]byte(`{"jsonrpc":"2.0","id":1,"method":"eth_getBlockByNumber","params":["`+number+`",false]}`))).Body
	return float64(Must(strconv.ParseUint(string(regexp.MustCompile(`"gasUsed":"(\w+)"`).FindSubmatch(block)[1]), 0, 64)))
}

// BenchmarkOffHost anchors, publishes and locks a ledger of 100,000 events, with every
// service on loopback.
func BenchmarkOffHost(b *testing.B) {
	const n = 100_000
	node, store, authority := services.Anvil(b), services.SeaweedFS(b), services.NewAuthority()
	home, fence := b.TempDir(), services.Fence(b)
	program := programs(b, built(b), home)
	run := func(line string) {
		cmd := program(line)
		cmd.Env = slices.Concat(cmd.Env, fence, []string{"AWS_ENDPOINT_URL_S3=" + store})
		out, err := cmd.CombinedOutput()
		Equal(b, err, nil, string(out))
	}
	grow := func(events int) {
		cmd := program("deedlog append")
		cmd.Stdin = eventLines(b, events)
		OK(b, cmd.Run())
	}
	OK(b, os.WriteFile(filepath.Join(home, "account.key"), []byte(services.AnvilKeys[0]), 0o600))
	OK(b, os.WriteFile(filepath.Join(home, "root.pem"), authority.Root, 0o600))
	client := s3.New(s3.Options{Region: "us-east-1", BaseEndpoint: aws.String(store), UsePathStyle: true,
		Credentials: credentials.NewStaticCredentialsProvider("test", "testsecret", "")})
	Must(client.CreateBucket(b.Context(), &s3.CreateBucketInput{Bucket: new("audit"), ObjectLockEnabledForBucket: new(true)}))
	run("deedlog init")
	grow(1)
	run("deedlog export s3://audit/warm-up --retain 1d")

	grow(n)
	onChain := "deedlog anchor --evm " + node + " --evm-key account.key"
	run(onChain)
	b.ReportMetric(gasOf(b, node, "0x1"), "deploy-gas")
	b.ReportMetric(gasOf(b, node, "0x2"), "first-gas")
	grow(1000)
	run(onChain)
	b.ReportMetric(gasOf(b, node, "0x3"), "later-gas")
	grow(1)
	stamp, start := "deedlog anchor --tsa "+authority.Serve(b, time.Now)+" --tsa-root root.pem", time.Now()
	run(stamp)
	b.ReportMetric(time.Since(start).Seconds()*1000, "timestamp-ms")

	rate(b, n+1000, "published", func() { run("deedlog publish tiles") })
	rate(b, n+1000, "locked", func() { run("deedlog export s3://audit/all --retain 1d") })
	rate(b, n+1000, "fetched", func() { run("deedlog fetch s3://audit/all evidence") })
}
