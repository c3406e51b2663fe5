package fixedbase

import (
	"encoding/binary"

	"filippo.io/edwards25519"
	"filippo.io/edwards25519/field"
)

const (
	window  = 10
	windows = (253 + 1 + window - 1) / window // a scalar has 253 bits, and signed digits may carry one more
	half    = 1 << (window - 1)
)

// A table holds the multiples of a point P: entry [i][j] is (j+1) * 2^(window*i) * P.
type table [windows][half]addend

// An addend is an affine point as (y+x, y-x, 2dxy), the form that is cheapest to add.
type addend struct{ sum, difference, product field.Element }

// A Point is in extended coordinates: x = X/Z, y = Y/Z and xy = T/Z.
type Point struct{ X, Y, Z, T field.Element }

func identity() (p Point) {
	p.Y.One()
	p.Z.One()
	return p
}

func newTable(p *edwards25519.Point) *table {
	// The curve's d is -121665/121666.
	one := new(field.Element).One()
	twiceD := new(field.Element).Invert(new(field.Element).Mult32(one, 121666))
	twiceD.Negate(twiceD.Mult32(twiceD, 2*121665))

	t, step, row := new(table), new(edwards25519.Point).Set(p), make([]Point, half)
	for i := range t {
		multiple := edwards25519.NewIdentityPoint()
		for j := range row {
			x, y, z, _ := multiple.Add(multiple, step).ExtendedCoordinates()
			row[j] = Point{X: *x, Y: *y, Z: *z}
		}
		toAffine(row)
		for j := range row {
			x, y, a := &row[j].X, &row[j].Y, &t[i][j]
			a.sum.Add(y, x)
			a.difference.Subtract(y, x)
			a.product.Multiply(a.product.Multiply(x, y), twiceD)
		}
		step.Add(multiple, multiple)
	}
	return t
}

// addMultiple adds s times the table's point, with one addition for each window of s.
func (p *Point) addMultiple(t *table, s *edwards25519.Scalar) {
	var bits [36]byte
	copy(bits[:], s.Bytes())
	var digits [windows]int
	carry := 0
	for i := range digits {
		digit := int(binary.LittleEndian.Uint32(bits[i*window/8:])>>(i*window%8))%(1<<window) + carry
		carry = (digit + half - 1) >> window // 1 if it is over half
		digits[i] = digit - carry<<window
	}
	// The tables outgrow a core's cache. In a loop of their own, the reads wait for memory together.
	var addends [windows]addend
	for i, digit := range digits {
		addends[i] = t[i][max(digit, -digit, 1)-1]
	}
	for i, digit := range digits {
		if digit != 0 {
			p.add(&addends[i], uint32(digit)>>31)
		}
	}
}

// add is the addition of RFC 8032, section 5.1.4, with Z2 = 1. It is complete: it
// holds for any two points of the curve, those of small order too, and Z is never 0.
// negated is 0 or 1, and is an index because a branch on it would be mispredicted half the time.
func (p *Point) add(q *addend, negated uint32) {
	var a, b, c, d, e, h field.Element
	var fg [2]field.Element
	pair := [2]*field.Element{&q.sum, &q.difference}
	sum, difference, f, g := pair[negated&1], pair[^negated&1], &fg[negated&1], &fg[^negated&1]
	a.Multiply(a.Subtract(&p.Y, &p.X), difference)
	b.Multiply(b.Add(&p.Y, &p.X), sum)
	c.Multiply(&p.T, &q.product)
	d.Add(&p.Z, &p.Z)
	e.Subtract(&b, &a)
	h.Add(&b, &a)
	fg[0].Subtract(&d, &c)
	fg[1].Add(&d, &c)
	p.X.Multiply(&e, f)
	p.Y.Multiply(g, &h)
	p.Z.Multiply(f, g)
	p.T.Multiply(&e, &h)
}

// toAffine divides each X and Y by its Z, with one inversion for all the points.
func toAffine(points []Point) {
	before := make([]field.Element, len(points)) // the product of the Zs before each
	product := new(field.Element).One()
	for i := range points {
		before[i] = *product
		product.Multiply(product, &points[i].Z)
	}
	inverse := product.Invert(product)
	for i := len(points) - 1; i >= 0; i-- {
		p, overZ := &points[i], before[i].Multiply(&before[i], inverse)
		inverse.Multiply(inverse, &p.Z)
		p.X.Multiply(&p.X, overZ)
		p.Y.Multiply(&p.Y, overZ)
	}
}

// Encode returns the canonical encodings of points, which it overwrites. It reads no T.
// Unlike the rest of this package, it takes constant time.
func Encode(points []Point) [][32]byte {
	toAffine(points)
	encoded := make([][32]byte, len(points))
	for i := range points {
		encoded[i] = [32]byte(points[i].Y.Bytes())
		encoded[i][31] |= byte(points[i].X.IsNegative() << 7)
	}
	return encoded
}
