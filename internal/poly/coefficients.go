package poly

// Coefficient returns coef[i], or 0 outside it.
func Coefficient(coef []float64, i int) float64 {
	if i < 0 || i >= len(coef) {
		return 0
	}
	return coef[i]
}

// Trim drops the zeros at the end of coef.
func Trim(coef []float64) []float64 {
	for len(coef) > 0 && coef[len(coef)-1] == 0 {
		coef = coef[:len(coef)-1]
	}
	return coef
}

// Eval returns Σ coef[i]·t^i.
func Eval(coef []float64, t float64) (sum float64) {
	for i := len(coef) - 1; i >= 0; i-- {
		sum = sum*t + coef[i]
	}
	return sum
}
