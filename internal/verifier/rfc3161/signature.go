package rfc3161

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"time"

	"github.com/digitorus/pkcs7"
)

var (
	oidPSS  = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 10}
	oidMGF1 = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 1, 8}

	// certificatePSS holds the forms of RSA-PSS that package x509 takes in a certificate.
	certificatePSS = map[x509.SignatureAlgorithm]pss{
		x509.SHA256WithRSAPSS: {crypto.SHA256, 32},
		x509.SHA384WithRSAPSS: {crypto.SHA384, 48},
		x509.SHA512WithRSAPSS: {crypto.SHA512, 64},
	}
)

// pss is the parameters of RSA-PSS.
type pss struct {
	hash crypto.Hash
	salt int // its length
}

// parsePSS reads RSASSA-PSS-params. The digest must be of SHA-2, and the mask must use the same.
func parsePSS(parameters asn1.RawValue) (_ pss, ok bool) {
	var p struct {
		Hash pkix.AlgorithmIdentifier `asn1:"explicit,tag:0"`
		Mask struct {
			Function asn1.ObjectIdentifier
			Hash     pkix.AlgorithmIdentifier
		} `asn1:"explicit,tag:1"`
		Salt    int `asn1:"optional,explicit,tag:2,default:20"`
		Trailer int `asn1:"optional,explicit,tag:3,default:1"`
	}
	if _, err := asn1.Unmarshal(parameters.FullBytes, &p); err != nil {
		return pss{}, false
	}
	const maxSalt = 16384 / 8
	hash := sha2Of(p.Hash)
	sameMask := p.Mask.Function.Equal(oidMGF1) && p.Mask.Hash.Algorithm.Equal(p.Hash.Algorithm)
	saltFits := p.Salt >= 0 && p.Salt <= maxSalt
	ok = hash != 0 && sameMask && saltFits && p.Trailer == 1
	return pss{hash, p.Salt}, ok
}

func digest(hash crypto.Hash, data []byte) []byte {
	h := hash.New()
	h.Write(data)
	return h.Sum(nil)
}

// checkSignature checks that cert signed the attributes of the only signer, and through them the content.
func checkSignature(signed *pkcs7.PKCS7, cert *x509.Certificate) error {
	if signed.Signers[0].DigestEncryptionAlgorithm.Algorithm.Equal(oidPSS) {
		return checkPSS(signed, cert)
	}
	if !keyAllows(cert, pss{}) {
		return errors.New("its key is for RSA-PSS alone")
	}
	return signed.Verify()
}

// checkPSS does for RSA-PSS (RFC 4056) what package pkcs7 does for the other algorithms.
func checkPSS(signed *pkcs7.PKCS7, cert *x509.Certificate) error {
	signer := signed.Signers[0]
	used, ok := parsePSS(signer.DigestEncryptionAlgorithm.Parameters)
	if !ok || used.hash != sha2Of(signer.DigestAlgorithm) {
		return errors.New("RSA-PSS must use the signer's digest, also for its mask")
	}
	if used.salt == 0 { // which package rsa takes for any length
		return errors.New("RSA-PSS must have a salt")
	}
	key, isRSA := cert.PublicKey.(*rsa.PublicKey)
	if !isRSA || !keyAllows(cert, used) {
		return errors.New("its key is not for this form of RSA-PSS")
	}
	var stated []byte
	if err := signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeMessageDigest, &stated); err != nil {
		return err
	}
	if !bytes.Equal(stated, digest(used.hash, signed.Content)) {
		return errors.New("it is not of the token's content")
	}
	var signedAt time.Time
	hasTime := signed.UnmarshalSignedAttribute(pkcs7.OIDAttributeSigningTime, &signedAt) == nil
	if hasTime && (signedAt.Before(cert.NotBefore) || signedAt.After(cert.NotAfter)) {
		return errors.New("it was made outside the validity of its certificate")
	}
	attributes, err := asn1.MarshalWithParams(signer.AuthenticatedAttributes, "set")
	if err != nil {
		return err
	}
	options := &rsa.PSSOptions{SaltLength: used.salt}
	return rsa.VerifyPSS(key, used.hash, digest(used.hash, attributes), signer.EncryptedDigest, options)
}
