//go:build !linux && !darwin

package hookconfig

func parentName() string { return "" }
