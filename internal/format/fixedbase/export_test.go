package fixedbase

// ByTables returns the verdicts of the tables alone, with no second opinion on a rejection.
func ByTables(key []byte) func(all ...Signed) []bool {
	t := keyTable(key)
	return func(all ...Signed) []bool {
		valid := make([]bool, len(all))
		if t != nil {
			t.verify(key, all, valid)
		}
		return valid
	}
}
