package hookconfig

import (
	"fmt"
	"os"
	"strings"
)

// parentName returns the name of the program that started this one, or "".
func parentName() string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", os.Getppid())) // there may be no /proc
	return strings.TrimSpace(string(name))
}
