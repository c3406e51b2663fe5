package tsa

import (
	"bytes"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/digitorus/pkcs7"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

// A folder is where openssl runs.
type folder struct {
	t   *testing.T
	dir string
}

func (f folder) write(name string, content []byte) {
	OK(f.t, os.WriteFile(filepath.Join(f.dir, name), content, 0o600))
}

func (f folder) read(name string) []byte { return Must(os.ReadFile(filepath.Join(f.dir, name))) }

func (f folder) openssl(args string) {
	cmd := exec.CommandContext(f.t.Context(), Tool(f.t, "openssl"), strings.Fields(args)...)
	cmd.Dir = f.dir
	if out, err := cmd.CombinedOutput(); err != nil {
		f.t.Fatalf("openssl %s: %v\n%s", args, err, out)
	}
}

const cmsVerify = "cms -verify -inform DER -in token -CAfile root.pem -purpose timestampsign -out content"

func rsaAuthority() *services.Authority {
	return services.NewAuthorityOf(func() crypto.Signer { return Must(rsa.GenerateKey(rand.Reader, 1024)) })
}

func TestTheHabitsOfRealAuthorities(t *testing.T) {
	a, f := rsaAuthority(), folder{t, t.TempDir()}
	f.write("root.pem", a.Root)
	for _, habit := range []services.Habit{
		services.AttributeCertificate, services.OCSPResponse, services.OddCertificate, services.PSS, services.PSSLongSalt,
	} {
		t.Run(string(habit), func(t *testing.T) {
			stamp, err := ask(t, a.With(habit).Serve(t, time.Now), a.Root)
			OK(t, err)
			Equal(t, stamp.Authority(), "CN=Test TSA", "the authority")
			f.write("token", stamp.Evidence.Token)
			folder{t, f.dir}.openssl(cmsVerify)
		})
	}
}

func TestNoChangeToWhatPSSSignsPasses(t *testing.T) {
	a := rsaAuthority()
	at := time.Date(2026, 6, 2, 10, 0, 0, 0, time.UTC)
	stamp := Must(Accept(a.With(services.PSS).Response(data, at), Must(ParseCertificates(a.Root)), data))
	token := stamp.Evidence.Token
	signed := Must(pkcs7.Parse(token))
	for what, part := range map[string][]byte{
		"the time":             []byte("20260602100000"),
		"the signature":        signed.Signers[0].EncryptedDigest,
		"the content's digest": digestOf(signed),
		"the salt's length":    {0xa2, 3, 2, 1, 32},
		"the mask's function":  {0x86, 0xf7, 0x0d, 1, 1, 8},
	} {
		changed := bytes.Clone(token)
		changed[bytes.LastIndex(token, part)+len(part)-1] ^= 1
		_, err := Accept(services.ResponseOf(changed), Must(ParseCertificates(a.Root)), data)
		Equal(t, strings.Contains(fmt.Sprint(err), "signature is not valid"), true, fmt.Sprint(what, " is checked: ", err))
	}
}

func digestOf(signed *pkcs7.PKCS7) (digest []byte) {
	Must(0, signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeMessageDigest, &digest))
	return digest
}

// OpenSSL makes the keys, the certificates and the signature here, and a fake only what is signed.
func TestPSSByOpenSSL(t *testing.T) {
	const (
		pssKey     = "-newkey rsa-pss -pkeyopt rsa_keygen_bits:2048"
		restricted = pssKey + " -pkeyopt rsa_pss_keygen_md:sha384 -pkeyopt rsa_pss_keygen_mgf1_md:sha384 -pkeyopt rsa_pss_keygen_saltlen:48"
	)
	f := folder{t, t.TempDir()}
	f.write("empty.cnf", nil)
	request := "req -x509 -config empty.cnf -noenc -sha384 -sigopt rsa_pss_saltlen:digest "
	f.openssl(request + pssKey + " -subj /CN=root -addext basicConstraints=critical,CA:true -keyout root.key -out root.pem")
	for key, signing := range map[string]string{
		"-newkey rsa:2048": "-md sha512",
		pssKey:             "-md sha256 -keyopt rsa_pss_saltlen:20",
		restricted:         "-md sha384",
	} {
		f.openssl(request + key + " -subj /CN=TSA -addext extendedKeyUsage=critical,timeStamping" +
			" -CA root.pem -CAkey root.key -keyout tsa.key -out tsa.pem")
		f.write("info", Must(pkcs7.Parse(genuine().Evidence.Token)).Content) // dated after the certificates
		f.openssl("cms -sign -binary -nodetach -cades -econtent_type id-smime-ct-TSTInfo -in info -outform DER -out token" +
			" -signer tsa.pem -inkey tsa.key -keyopt rsa_padding_mode:pss " + signing)
		f.openssl(cmsVerify)
		stamp, err := Accept(services.ResponseOf(f.read("token")), Must(ParseCertificates(f.read("root.pem"))), data)
		OK(t, err)
		Equal(t, stamp.Authority(), "CN=TSA", "the authority with "+key)
	}
}
