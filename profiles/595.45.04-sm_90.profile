texdump profile 1
version 595.45.04
build fed55aa61ac45089285a7b0f7e301681eb13c87d
architecture 90
parts 65535
device.uuid 3078
device.major 3168
device.minor 3172
context.device 16
context.newer 17992
context.older 18000
context.child 112
context.in_child 8
context.parent 256
context.newest_green 19200
context.newest_module 2904
context.streams 3 128 8 80
context.table 2 3136 104 0
context.tree 2 1944 208 0
thread.keys 792
thread.stack 0
thread.depth 8
stream.size 1304
stream.context 16
stream.handle 96
stream.flags 104
stream.older 496
stream.capture 1296
stream.blocking_mask 4
stream.blocking 4
table.count 12
table.objects 32
texture.size 920
texture.context 8
texture.handle 868
texture.older 912
texture.array 64
texture.memory 128
texture.newest 3000
surface.size 516
surface.context 0
surface.handle 512
surface.older 200
surface.array 72
surface.memory 208
surface.newest 3008
sampler.address 264 268 272
sampler.filter 276
sampler.mip_filter 280
sampler.bias 284
sampler.least 288
sampler.most 292
sampler.anisotropy 296
sampler.border 300
sampler.flags 328
texture.binding 40
texture.address 48
texture.bytes 56
texture.mipmapped 88
texture.format 96
texture.channels 100
texture.width 104
texture.height 108
texture.pitch 116
texture.has_view 144
texture.view 152
texture.to_memory 1
array.size 264
array.context 0
array.width 12
array.height 16
array.depth 20
array.format 24
array.channels 28
array.flags 32
array.allocation 80
array.mipmapped 248
array.height_log2 44
array.depth_log2 48
array.across 52
array.down 56
array.image_bytes 72
array.offset 96
array.layer_stride 136
array.next 264
array.plane_count 156
array.planes 160
array.whole 256
mipmapped.levels 40
mipmapped.arrays 64
allocation.size 216
allocation.address 32
allocation.bytes 64
allocation.host_address 112
allocation.tree 208
allocation.placed 104
allocation.to_flags 1 72 0 0
allocation.to_origin 1 72 0 0
allocation.use 289
allocation.place 288
allocation.place_mask 1
allocation.on_host 1
allocation.origin 292
allocation.managed 30
allocation.array 142
allocation.origin_mask 27
allocation.own_origins 67371014 0 0 0 0 0 0 0
node.root 16
node.size 56
node.lower 0
node.higher 8
node.range 16
node.parent 32
node.tree 48
range.size 24
range.start 0
range.bytes 8
range.allocation 16
module.size 600
module.context 24
module.symbols 48
module.symbol_count 64
module.newer 584
module.older 592
symbol.size 104
symbol.name 0
symbol.index 12
symbol.address 40
symbol.bytes 48
swizzle.1 1 2 4 8 64 256 16 32 128
swizzle.2 1 2 4 8 64 256 16 32 128
swizzle.4 1 2 4 8 64 256 16 32 128
swizzle.8 1 2 4 8 64 256 16 32 128
swizzle.16 1 2 4 8 64 256 16 32 128
checksum fe0e1abd209afcce
