// Package signin says who a server's visitors are, and which role each has.
package signin
