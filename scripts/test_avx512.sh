#!/usr/bin/env bash
# Runs built Catch2 programs on a CPU with AVX-512, which Bochs emulates and QEMU does not.
# Arguments name the programs (default: the kernel and codegen tests). TIMEOUT is in seconds.
# For x86-64 Debian 12, with the usual packages and:
#   apt-get install bochs bochs-term bochsbios vgabios isolinux syslinux-common genisoimage cpio
set -euo pipefail
project=$(realpath "$(dirname "$0")/..")
(($#)) || set -- "$project"/build/test/test_{kernels,cpu}
out=$project/build/avx512
rm -rf "$out"/{root,disc,serial.log}
mkdir -p "$out"/{root/{bin,dev,proc,sys,tests,tmp},disc}
cp "$@" "$out/root/tests"
cd "$out"

# The guest's kernel and shell are only unpacked, to leave the system alone.
if [[ ! -d packages ]]; then
  kernel=$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends:/ { print $2; exit }')
  apt-get -qq download "$kernel" busybox-static
  dpkg-deb -x busybox-static_*.deb packages
  dpkg-deb --fsys-tarfile "$kernel"_*.deb | tar -x -C packages ./boot
fi
cp packages/bin/busybox root/bin
ldd root/tests/* | grep -oP '\s\K/\S+' | sort -u | xargs cp --parents -t root

cat >root/init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
verdict=passed
# Linux lists a feature only if it also saves its registers. Without these, the tests would quietly stop at AVX2.
for feature in avx512f avx512vl avx512dq avx512bw; do
  grep -qw $feature /proc/cpuinfo || verdict="no $feature"
done
if [ "$verdict" = passed ]; then
  for program in /tests/*; do
    echo "$program"
    # Bochs 2.7 rounds half-precision ties away from zero, on AVX2 as well, so one test cannot pass here.
    "$program" --durations yes --use-colour no '~half precision widens exactly*' || verdict=failed
  done
fi
echo "AVX-512: $verdict"
stty onlcr  # waits until the serial port has sent everything
poweroff -f
END
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc) >disc/initrd
cp packages/boot/vmlinuz-* disc/linux
cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 disc
# Linux turns AVX off if the sizes of the XSAVE area disagree, so it is kept from Bochs's compacted layout.
echo default linux initrd=initrd console=ttyS0,115200 quiet nokaslr mitigations=off clearcpuid=xsaves,xsavec \
  >disc/isolinux.cfg
genisoimage -quiet -o disc.iso -b isolinux.bin -no-emul-boot -boot-load-size 4 -boot-info-table disc

cat >bochsrc <<'END'
cpu: model=corei7_skylake_x, ips=200000000, reset_on_triple_fault=0
memory: guest=2048, host=2048
clock: sync=none
ata0-master: type=cdrom, path=disc.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=serial.log
display_library: term
sound: driver=dummy
speaker: enabled=0
log: bochs.log
panic: action=fatal
END
touch serial.log
# Debian's Bochs starts in its debugger, outlives SIGTERM, and exits with 1 even after a clean power-off.
TERM=dumb timeout -k 1 "${TIMEOUT:-3600}" bochs -q -f bochsrc -rc <(echo c) </dev/null &>console.log &
trap 'kill $! 2>/dev/null || true' EXIT
tail -n +1 -f --pid $! serial.log
grep -q '^AVX-512: passed' serial.log || {
  echo "The tests did not pass on AVX-512. The emulator's logs are in $out." >&2
  exit 1
}
