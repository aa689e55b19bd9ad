package storetest

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"time"

	"sourcebacklog/internal/backlog"
)

// Epoch is the time around which samples are made. It lies ahead, so that no real table expires them.
var Epoch = time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)

// Measurement returns one with so many parts, made by Fill.
func Measurement(seed uint64, parts int) *backlog.Measurement {
	rng := rand.New(rand.NewPCG(seed, 0))
	m := &backlog.Measurement{}
	Fill(rng, m)
	m.Reporter, m.Parts = backlog.Reporter{}, make([]backlog.Part, parts)
	for i := range m.Parts {
		Fill(rng, &m.Parts[i])
	}
	return m
}

// Fill sets every field under a pointer at random, leaving some zero. So a field that
// is added to a stored type, and not to its layout, fails to come back.
func Fill(rng *rand.Rand, pointer any) { fill(rng, reflect.ValueOf(pointer).Elem()) }

func fill(rng *rand.Rand, v reflect.Value) {
	number := rng.Int64() >> rng.IntN(63)
	switch v.Interface().(type) {
	case backlog.Count:
		v.Set(reflect.ValueOf(backlog.Of(number)))
		return
	case time.Time:
		v.Set(reflect.ValueOf(Epoch.Add(time.Duration(rng.Int64N(2e9)-1e9) * time.Millisecond)))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			if rng.IntN(5) > 0 {
				fill(rng, v.Field(i))
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(rng, v.Elem())
	case reflect.Slice:
		n := 1 + rng.IntN(3)
		v.Set(reflect.MakeSlice(v.Type(), n, n))
		for i := range n {
			fill(rng, v.Index(i))
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(rng, key)
		fill(rng, value)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString(fmt.Sprintf("é\n%x", number))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int, reflect.Int64:
		v.SetInt(number)
	case reflect.Uint8:
		v.SetUint(uint64(number) & 0xff)
	case reflect.Float64:
		v.SetFloat(rng.Float64())
	default:
		panic("storetest cannot fill a " + v.Type().String())
	}
}
