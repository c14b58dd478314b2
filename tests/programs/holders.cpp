// holders SCENE: keeps a scene's handles in the ways that programs do, while it calls ready().
// The scene has six textures, the first with a surface, then a mipmapped and a linear one.
#include "scene.h"

#include <array>
#include <cstdint>
#include <cstdio>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// Counts the calls that a debugger makes.
volatile int calls;

struct Table {
    CUtexObject *first;
    int length;

    __attribute__((used)) CUtexObject operator[](int i) const
    {
        calls = calls + 1;
        return first[i];
    }
};

__attribute__((used)) CUtexObject pick(const Table &table)
{
    return table[0];
}

struct Base {
    virtual ~Base() = default;
    CUtexObject inherited = 0;
};

class Material : public Base
{
  public:
    Material(CUtexObject base, CUtexObject own) : hidden(own)
    {
        inherited = base;
    }

  private:
    [[maybe_unused]] CUtexObject hidden;
};

struct Layer {
    int id;
    CUtexObject colour;
};

struct Vertex {
    float x, y, z;
};

struct Link {
    CUtexObject texture;
    std::shared_ptr<Link> next;
};

struct World {
    static CUtexObject shared;
    unsigned long long frame = 1;
    uint64_t raw = 0;
    CUdeviceptr memory = 0;
    Layer *unowned = nullptr;
    std::vector<size_t> counts{1, 2};
    std::vector<Vertex> vertices{1000000};
    std::string title = "world";
    union {
        CUarray array;
        CUmipmappedArray mipmap;
    } either{};
    Layer layer{};
    std::vector<CUtexObject> maps;
    CUsurfObject target = 0;
    CUarray storage = nullptr;
    std::unique_ptr<Base> material;
    std::shared_ptr<Base> absent;
};
CUtexObject World::shared = 1;

static void keep(Layer *)
{
}

// All in one object that escapes, so that the optimiser keeps it.
struct Holders {
    CUtexObject texture;
    CUsurfObject surface;
    CUarray array;
    CUmipmappedArray mipmap;
    CUtexref texref;
    CUdeviceptr memory;
    uint64_t plain;
    void *erased;
    long negative = -2;
    int one = 1;
    CUtexObject row[3];
    CUtexObject grid[2][2];
    CUtexObject *heap;
    std::vector<CUtexObject> vector;
    std::vector<CUtexObject> empty;
    std::vector<CUtexObject> huge = std::vector<CUtexObject>(100000, 1);
    std::vector<std::vector<CUtexObject>> nested;
    std::vector<CUarray> arrays;
    std::vector<Layer> layers;
    std::array<CUtexObject, 2> fixed;
    std::list<CUtexObject> list;
    std::map<int, CUtexObject> numbered;
    std::map<std::string, CUtexObject> named;
    std::optional<CUtexObject> maybe, nothing;
    std::unique_ptr<CUtexObject> unique;
    std::unique_ptr<CUtexObject[]> uniques;
    std::unique_ptr<Layer, void (*)(Layer *)> custom{nullptr, keep};
    std::shared_ptr<World> world = std::make_shared<World>();
    std::shared_ptr<Link> ring = std::make_shared<Link>();
    Table table;
    float texels[4][8] = {};
    std::vector<float> samples = std::vector<float>(100000);
};

struct scene scene;
Holders *h;

#if __has_attribute(noipa)
#define KEPT_AS_WRITTEN __attribute__((noipa))
#else
#define KEPT_AS_WRITTEN __attribute__((noinline, used))
#endif

extern "C" KEPT_AS_WRITTEN void ready(CUtexObject &alias, World &world, CUtexObject copy)
{
    asm volatile("" : : "r"(&alias), "r"(&world), "r"(copy) : "memory");
}

static void fill_world(World &world, const CUtexObject *t)
{
    world.raw = t[0];
    world.memory = scene.pointers[7];
    world.unowned = &h->layers[0];
    world.either.array = scene.arrays[1];
    world.layer = {7, t[0]};
    world.maps = {t[1], t[2]};
    world.target = scene.surfaces[0];
    world.storage = scene.arrays[3];
    world.material = std::make_unique<Material>(t[4], t[5]);
}

static void fill(CUtexObject *t)
{
    h->texture = h->row[0] = h->grid[0][0] = t[0];
    h->plain = h->row[1] = h->grid[0][1] = t[1];
    h->row[2] = h->grid[1][0] = t[2];
    h->grid[1][1] = t[3];
    h->surface = scene.surfaces[0];
    h->erased = h->array = scene.arrays[1];
    h->mipmap = scene.mipmaps[6];
    h->texref = reinterpret_cast<CUtexref>(h);
    h->memory = scene.pointers[7];
    h->heap = t;
    h->vector = {t[3], 0, t[4]};
    h->nested = {{t[0]}, {t[1], t[2]}};
    h->arrays = {scene.arrays[0], scene.arrays[2]};
    h->layers = {{1, t[2]}, {2, t[5]}};
    h->fixed = {t[4], t[5]};
    h->list = {t[5], t[0]};
    h->numbered = {{10, t[1]}, {20, t[2]}};
    h->named = {{"albedo", t[3]}, {"normal", t[4]}};
    h->maybe = t[2];
    h->unique = std::make_unique<CUtexObject>(t[3]);
    h->uniques.reset(new CUtexObject[2]{t[4], t[5]});
    h->custom.reset(&h->layers[1]);
    *h->ring = {t[0], std::make_shared<Link>(Link{t[1], h->ring})};
    h->table = {t, 2};
    fill_world(*h->world, t);
}

KEPT_AS_WRITTEN static int finish(CUtexObject unused)
{
    (void)unused;

    ready(h->texture, *h->world, h->row[2]);
    if (calls || h->one != 1 || scene_verify(&scene))
        return 1;
    return puts("OK") < 0;
}

int main(int, char **argv)
{
    use_primary_context(0);
    scene = scene_load(argv[1]);
    h = new Holders();
    fill(scene.textures);
    return finish(scene.textures[0]) + calls;
}
