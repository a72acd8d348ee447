// Package theorytest tests minnorm's theory against simulation. It holds only
// tests, which use the public API alone and share no helpers between files, so
// any file can be copied as the start of a study.
package theorytest
