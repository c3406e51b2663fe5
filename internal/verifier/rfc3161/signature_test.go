package rfc3161

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/asn1"
	"testing"
	"time"

	"github.com/digitorus/pkcs7"

	. "github.com/deedlog/deedlog/internal/testkit"
	"github.com/deedlog/deedlog/internal/testkit/services"
)

func TestAKeyForPSSSignsOnlyAsItAllows(t *testing.T) {
	a := services.NewAuthorityOf(func() crypto.Signer { return Must(rsa.GenerateKey(rand.Reader, 1024)) })
	token := func(habits ...services.Habit) *pkcs7.PKCS7 {
		return Must(pkcs7.Parse(services.TokenOf(a.With(habits...).Response(nil, time.Now()))))
	}
	pkcs1, shortSalt, longSalt := token(), token(services.PSS), token(services.PSSLongSalt)
	parametersOf := func(signed *pkcs7.PKCS7) asn1.RawValue { return signed.Signers[0].DigestEncryptionAlgorithm.Parameters }
	restrictedTo := func(parameters asn1.RawValue) *x509.Certificate {
		cert := *pkcs1.GetOnlySigner()
		info := keyInfoOf(&cert)
		info.Algorithm.Algorithm, info.Algorithm.Parameters = oidPSS, parameters
		cert.RawSubjectPublicKeyInfo = Must(asn1.Marshal(info))
		return &cert
	}
	anyPSS := restrictedTo(asn1.RawValue{})
	OK(t, checkSignature(shortSalt, anyPSS))
	OK(t, checkSignature(longSalt, restrictedTo(parametersOf(shortSalt))))
	Refused(t, checkSignature(shortSalt, restrictedTo(parametersOf(longSalt))), "not for this form")
	Refused(t, checkSignature(pkcs1, anyPSS), "for RSA-PSS alone")

	issuer := restrictedTo(parametersOf(shortSalt))
	for algorithm, want := range map[x509.SignatureAlgorithm]bool{
		x509.SHA256WithRSAPSS: true,
		x509.SHA384WithRSAPSS: false,
		x509.SHA256WithRSA:    false,
	} {
		path := []*x509.Certificate{{SignatureAlgorithm: algorithm}, issuer}
		Equal(t, usesKeysAsAllowed(path), want, "a certificate signed with "+algorithm.String())
	}
}
