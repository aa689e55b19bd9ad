package config

import (
	"regexp"
	"sync"
)

// Syntax returns a regular expression that is compiled when it is first used. It is for one with a long counted repeat,
// such as {3,255}, which is slow to compile and would delay the start of every command.
func Syntax(expr string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expr) })
}
