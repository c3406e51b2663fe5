// Package rfc3161 checks time-stamp tokens offline.
//
// A token is an authority's signed statement that it saw a hash at a time. The check has
// two parts, because their failures mean different things. [Open] checks that the token is
// for these data and signed by the certificate that it names: one that fails is false.
// [Token.Path] looks for a chain from that certificate to a pinned root: a token that has
// none is merely unproven. Revocation is not checked.
package rfc3161

import (
	"bytes"
	"crypto"
	_ "crypto/sha1" // the first form of the signing-certificate attribute
	_ "crypto/sha256"
	_ "crypto/sha512"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"time"

	"github.com/digitorus/pkcs7"
	"github.com/digitorus/timestamp"

	"github.com/deedlog/deedlog/internal/format"
)

var (
	oidTSTInfo       = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 1, 4}
	oidSigningCert   = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 12}
	oidSigningCertV2 = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 16, 2, 47}
	oidExtKeyUsage   = asn1.ObjectIdentifier{2, 5, 29, 37}

	sha2 = map[string]crypto.Hash{
		pkcs7.OIDDigestAlgorithmSHA256.String(): crypto.SHA256,
		pkcs7.OIDDigestAlgorithmSHA384.String(): crypto.SHA384,
		pkcs7.OIDDigestAlgorithmSHA512.String(): crypto.SHA512,
	}
)

// A Token is a time-stamp token that its own certificate has signed. That says
// nothing until [Token.Path] leads to a root.
type Token struct {
	// At is the latest moment at which it was made: its time, plus its accuracy.
	At    time.Time
	Nonce *big.Int

	made         time.Time
	signer       *x509.Certificate
	certificates []*x509.Certificate
}

// Open checks that evidence holds a well-formed, signed token for data.
func Open(evidence format.TimestampEvidence, data []byte) (t *Token, err error) {
	defer func() {
		if recover() != nil { // the BER reader indexes past the end of some inputs
			t, err = nil, errors.New("the token cannot be read")
		}
	}()
	bare, certificates, err := splitCertificates(evidence.Token)
	if err != nil {
		return nil, fmt.Errorf("the token cannot be read: %w", err)
	}
	signed, err := parseSigned(bare, certificates, evidence.Certificates)
	if err != nil {
		return nil, err
	}
	t = &Token{signer: signed.GetOnlySigner(), certificates: signed.Certificates}
	if err := t.checkSigner(signed); err != nil {
		return nil, err
	}
	info, err := timestamp.Parse(bare)
	if err != nil {
		return nil, fmt.Errorf("the token cannot be read: %w", err)
	}
	isForData := info.HashAlgorithm == crypto.SHA256 && bytes.Equal(info.HashedMessage, digest(crypto.SHA256, data))
	if !isForData {
		return nil, errors.New("the token is for something other than this checkpoint")
	}
	if info.Accuracy < 0 || info.Accuracy > format.MaxSkew {
		return nil, errors.New("the token's time is not accurate to five minutes")
	}
	t.made = info.Time
	t.At = info.Time.Add(info.Accuracy).UTC()
	t.Nonce = info.Nonce
	return t, nil
}

// parseSigned parses a token from [splitCertificates], and gives it its own certificates and those that come beside it.
func parseSigned(bare []byte, own []*x509.Certificate, beside []format.Base64) (*pkcs7.PKCS7, error) {
	signed, err := pkcs7.Parse(bare)
	if err != nil {
		return nil, fmt.Errorf("the token cannot be read: %w", err)
	}
	signed.Certificates = append(signed.Certificates, own...)
	for _, der := range beside {
		cert, err := x509.ParseCertificate(der)
		if err != nil {
			return nil, fmt.Errorf("a certificate of the token cannot be read: %w", err)
		}
		signed.Certificates = append(signed.Certificates, cert)
	}
	for i, cert := range signed.Certificates {
		signed.Certificates[i] = withPSSKey(cert)
	}
	return signed, nil
}

func (t *Token) checkSigner(signed *pkcs7.PKCS7) error {
	switch {
	case t.signer == nil:
		return errors.New("the token does not have one signer, with its certificate")
	case !signsTimestamp(signed):
		return errors.New("what the token signs is not a timestamp")
	case sha2Of(signed.Signers[0].DigestAlgorithm) == 0:
		return errors.New("the token is not signed over SHA-256, SHA-384 or SHA-512")
	case !hasSupportedKey(t.signer):
		return errors.New("the token's key is not Ed25519, ECDSA on P-256, P-384 or P-521, or RSA of 1,024 to 16,384 bits")
	case !t.isNamedIn(signed):
		return errors.New("the token's signed attributes do not name its certificate")
	}
	if err := checkSignature(signed, t.signer); err != nil {
		return fmt.Errorf("the token's signature is not valid: %w", err)
	}
	if !isForTimestampsAlone(t.signer) {
		return errors.New("the token's certificate is not for timestamps alone")
	}
	return nil
}

// sha2Of returns 0 for an algorithm other than SHA-256, SHA-384 and SHA-512.
func sha2Of(id pkix.AlgorithmIdentifier) crypto.Hash { return sha2[id.Algorithm.String()] }

func signsTimestamp(signed *pkcs7.PKCS7) bool {
	var contentType asn1.ObjectIdentifier
	err := signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeContentType, &contentType)
	return err == nil && contentType.Equal(oidTSTInfo)
}

// isForTimestampsAlone is stricter than x509.Verify, which would pass a certificate with other uses, or with none.
func isForTimestampsAlone(cert *x509.Certificate) bool {
	isCriticalUsage := func(e pkix.Extension) bool { return e.Critical && e.Id.Equal(oidExtKeyUsage) }
	if !slices.ContainsFunc(cert.Extensions, isCriticalUsage) {
		return false
	}
	return slices.Equal(cert.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageTimeStamping}) && len(cert.UnknownExtKeyUsage) == 0
}

// isNamedIn checks the signing-certificate attribute of RFC 5035, or else of RFC 2634.
func (t *Token) isNamedIn(signed *pkcs7.PKCS7) bool {
	var attribute struct {
		IDs []struct {
			Algorithm pkix.AlgorithmIdentifier `asn1:"optional"`
			Hash      []byte
		}
	}
	hash := crypto.SHA256
	err := signed.UnmarshalSignedAttribute(oidSigningCertV2, &attribute)
	if err != nil {
		hash = crypto.SHA1
		err = signed.UnmarshalSignedAttribute(oidSigningCert, &attribute)
	}
	if err != nil || len(attribute.IDs) == 0 {
		return false
	}
	id := attribute.IDs[0]
	if id.Algorithm.Algorithm != nil {
		hash = sha2Of(id.Algorithm)
		if hash == 0 {
			return false
		}
	}
	return bytes.Equal(digest(hash, t.signer.Raw), id.Hash)
}

// Authority returns the subject of the token's certificate, as RFC 4514 writes it.
func (t *Token) Authority() string {
	var subject pkix.RDNSequence
	_, _ = asn1.Unmarshal(t.signer.RawSubject, &subject) // package x509 has parsed it, and would reorder it
	return subject.String()
}
