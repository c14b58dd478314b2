texinfo
texdump fractal fractal.png --level all
texdump terrain terrain.png --colormap viridis
texdump flow flow.png
texdump planet planet.png
texdump smoke smoke.png --colormap hot
texprint terrain --region 330,152,6,3
texdump terrain terrain.npy
texdump --all gallery.html
